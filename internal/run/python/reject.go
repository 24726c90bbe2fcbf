package python

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
)

// checkAllowed refuses a module that the site has forbidden. Every name passes here, native or not.
func (b *Bridge) checkAllowed(name string) error {
	rejected, err := b.rejected()
	if slices.Contains(rejected, collection.Short(name)) {
		return errors.New("it is in the module reject list")
	}
	return err
}

// rejectList reads the file of plugin filters. One that cannot be understood stops the run, since it is there to forbid.
func rejectList(opts Options) ([]string, error) {
	named := config.PluginFilters.In(opts.Config)
	path := cmp.Or(named, "/etc/ansible/plugin_filters.yml")
	data, err := opts.Files.Data(path)
	if errors.Is(err, fs.ErrNotExist) {
		if named != "" {
			opts.Warn.Warnf(config.PluginFilters.Of(opts.Config).Pos, "The plugin filter file, %s does not exist. Skipping.", path)
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	filters, _ := data.(*value.Dict)
	if value.Str(filters.At("filter_version")) != "1.0" {
		return nil, diag.Errorf(diag.Config, diag.Pos{File: path}, "the plugin filter file %s must have filter_version 1.0", path)
	}
	var names []string
	for _, name := range value.Strings(cmp.Or(filters.At("module_rejectlist"), filters.At("module_blacklist"))) {
		names = append(names, collection.Short(name))
	}
	if slices.Contains(names, "stat") { // other actions call it directly, so the ban would not hold
		return nil, diag.Errorf(diag.Config, diag.Pos{File: path}, "The stat module was specified in the module reject list file, %s, "+
			"but Ansible will not function without the stat module.  Please remove stat from the reject list.", path)
	}
	return names, nil
}
