// Command muster-helper-full is the helper that has every native module. muster sends it to a host only when a task
// needs one that muster-helper lacks.
package main

import (
	"os"

	"github.com/muster/muster/internal/host/helper"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/host/native/catalog/full"
)

func main() { os.Exit(helper.Main(full.Catalog(), journal.ServeUndo)) }
