package config

// ofMuster holds the settings that Ansible does not have. Ansible ignores their section, so one file serves both.
var ofMuster = [...]Setting{
	{Plugin: "muster", Name: "python", Env: "MUSTER_PYTHON", INI: "muster.python"},
}
