// Command muster-helper-full is the helper that has every native module. muster sends it to a host only when a task
// needs one that muster-helper lacks.
package main

import (
	"os"

	"github.com/muster/muster/internal/helper"
	"github.com/muster/muster/internal/module/catalog/full"
)

func main() { os.Exit(helper.Main(full.Catalog())) }
