// Command muster-cluster is the part of muster that speaks to Temporal: its workers, and the client that muster hands over to.
package main

import (
	"os"

	"github.com/muster/muster/internal/cli/clustercmd"
	"github.com/muster/muster/internal/host/helper"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/host/native/catalog/full"
)

func main() {
	if helper.Wanted() {
		os.Exit(helper.Main(full.Catalog(), journal.ServeUndo))
	}
	os.Exit(clustercmd.Main(os.Args))
}
