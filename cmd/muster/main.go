// Command muster runs Ansible playbooks. Under one of Ansible's command names, it is that command.
package main

import (
	"os"

	"github.com/muster/muster/internal/cli"
	"github.com/muster/muster/internal/connection/warm"
	"github.com/muster/muster/internal/host/helper"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/host/native/catalog/full"
)

func main() {
	if helper.Wanted() {
		os.Exit(helper.Main(full.Catalog(), journal.ServeUndo))
	}
	if warm.Wanted() {
		os.Exit(warm.Main())
	}
	os.Exit(cli.Main(os.Args))
}
