package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/cli/complete"
	"github.com/muster/muster/internal/cli/doc"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/run"
)

// offerCompletions has the shell complete the operands and flags of a command and of those under it, by their names.
func offerCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		offerCompletions(sub)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if completer := flagCompleter(cmd, f); completer != nil && f.NoOptDefVal == "" {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, completer) // the flag exists, and is visited once
		}
	})
	if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
		cmd.ValidArgsFunction = completeOperand
	}
}

// completeOperand goes by the word that stands at the operand's place in the command's usage.
func completeOperand(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	operands := strings.Fields(cmd.Use)[1:]
	if len(operands) == 0 || len(args) >= len(operands) && !strings.Contains(cmd.Use, "...") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	completer := anyFile
	switch operand := strings.Trim(operands[min(len(args), len(operands)-1)], "[]."); {
	case operand == "PATTERN":
		completer = listOf(",:!&", (*complete.Project).Patterns)
	case operand == "HOST|GROUP":
		completer = oneOf((*complete.Project).Patterns)
	case operand == "GROUP":
		completer = oneOf((*complete.Project).Groups)
	case operand == "VARIABLE":
		completer = oneOf((*complete.Project).Variables)
	case operand == "RUN" || operand == "EARLIER" || operand == "LATER":
		completer = oneOf((*complete.Project).Runs)
	case operand == "PLAYBOOK" && cmd.Name() != "check":
		return []string{"yml", "yaml"}, cobra.ShellCompDirectiveFilterFileExt
	case operand == "DIR" || operand == "PROJECT":
		completer = anyFolder
	case cmd.Name() == "doc" && cmd.Flag("type").Value.String() == "module":
		completer = oneOf((*complete.Project).Modules)
	}
	return completer(cmd, args, typed)
}

func flagCompleter(cmd *cobra.Command, f *pflag.Flag) cobra.CompletionFunc {
	switch noun, usage := pflag.UnquoteUsage(f); {
	case f.Name == "limit":
		return listOf(",:!&", (*complete.Project).Patterns)
	case f.Name == "tags" || f.Name == "skip-tags":
		return listOf(",", (*complete.Project).Tags)
	case f.Name == "start-at-task":
		return oneOf((*complete.Project).Tasks)
	case noun == "host" || noun == "hosts":
		return listOf(",", (*complete.Project).Hosts)
	case f.Name == "module-name" && cmd.Name() == "pull":
		return choices("git", "subversion")
	case f.Name == "module-name":
		return oneOf((*complete.Project).Modules)
	case f.Name == "args":
		return completeArguments
	case f.Name == "connection":
		return choices(connection.SSH, connection.Local, connection.Docker, connection.Podman, connection.Chroot)
	case f.Name == "become-method":
		return choices("sudo", "su", "doas")
	case f.Name == "type" && cmd.Name() == "config":
		return choices(append(doc.Kinds(), "base", "all", "muster")...)
	case slices.Contains([]string{"gates", "states", "kind", "format", "mode"}, noun) && strings.Contains(usage, ": "):
		// Such a flag's help ends in its choices.
		listed := strings.ReplaceAll(usage[strings.LastIndex(usage, ": ")+2:], " or ", ",")
		return listOf(",", func(*complete.Project) []string { return run.CommaSeparated([]string{listed}) })
	case noun == "folder" || noun == "folders":
		return anyFolder
	case f.Value.Type() == "int":
		return cobra.NoFileCompletions
	}
	return nil
}

func anyFile(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func anyFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func choices(names ...string) cobra.CompletionFunc {
	return oneOf(func(*complete.Project) []string { return names })
}

func oneOf(names func(*complete.Project) []string) cobra.CompletionFunc { return listOf("", names) }

// listOf completes the last item of a list that has any of the separators between its items.
func listOf(separators string, names func(*complete.Project) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		if separators != "" && strings.HasPrefix(typed, "@") {
			return nil, cobra.ShellCompDirectiveDefault
		}
		start := strings.LastIndexAny(typed, separators) + 1
		project := &complete.Project{Operands: args, Typed: typed[start:]}
		project.Inventories, _ = cmd.Flags().GetStringArray("inventory") // not every command has the flag
		if project.Open(cmd.Context()) {
			for _, name := range names(project) {
				if strings.HasPrefix(name, project.Typed) && complete.Plain(name) {
					offers = append(offers, typed[:start]+name)
				}
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func completeArguments(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	module, _ := cmd.Flags().GetString("module-name") // without one, there is nothing to offer
	offers, directive := listOf(" ", func(p *complete.Project) []string { return p.Arguments(module) })(cmd, args, typed)
	return offers, directive | cobra.ShellCompDirectiveNoSpace
}
