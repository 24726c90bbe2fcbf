package vars

// Level is a place in the order of precedence. The numbers are those of Ansible's documentation, and the greater wins.
type Level uint8

// The levels. The first is that of command-line flags, which are not variables.
const (
	RoleDefaults Level = iota + 2
	InventoryGroup
	InventoryAllFiles
	PlaybookAllFiles
	InventoryGroupFiles
	PlaybookGroupFiles
	InventoryHost
	InventoryHostFiles
	PlaybookHostFiles
	Facts
	PlayVars
	PromptVars
	VarsFiles
	RoleVars
	BlockVars
	TaskVars
	IncludedVars
	SetVars
	RoleParams
	IncludeParams
	ExtraVars
	// Magic is the level of the variables that the run itself gives, which nothing overrides.
	Magic
)

func (l Level) String() string {
	return [...]string{
		"role defaults", "inventory group vars", "inventory group_vars/all", "playbook group_vars/all", "inventory group_vars",
		"playbook group_vars", "inventory host vars", "inventory host_vars", "playbook host_vars", "facts", "play vars", "vars_prompt",
		"vars_files", "role vars", "block vars", "task vars", "include_vars", "set_fact and register", "role params", "include params",
		"extra vars", "magic variables",
	}[l-RoleDefaults]
}

// source is a layer's level and, where it is a group's, that group.
type source struct {
	level Level
	group string
}
