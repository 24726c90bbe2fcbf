module github.com/muster/muster

go 1.26
