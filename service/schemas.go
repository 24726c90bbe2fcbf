package service

import (
	"embed"
	"io/fs"
)

//go:embed schemas
var schemas embed.FS

// Schemas returns the JSON Schemas of this package's types, such as result.json, and openapi.json, which describes
// "muster serve". They refer to one another by file name.
func Schemas() fs.FS {
	files, _ := fs.Sub(schemas, "schemas") // it fails only on a malformed name
	return files
}
