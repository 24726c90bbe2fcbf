// Command muster-helper is the program that muster sends to a host. It has the everyday modules, and is kept small.
package main

import (
	"os"

	"github.com/muster/muster/internal/host/helper"
	"github.com/muster/muster/internal/host/native/catalog"
)

func main() { os.Exit(helper.Main(catalog.Everyday(), nil)) }
