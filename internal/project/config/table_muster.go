package config

import "github.com/muster/muster/internal/secret/mask"

// RecordURL is the one of muster's own settings that may hold a password.
const RecordURL Key[string] = "muster/record_url"

// Shown is [Value.Data] for a listing.
func (v *Value) Shown() any {
	if v.ID() == string(RecordURL) && v.Origin != FromDefault {
		return mask.Mark
	}
	return v.Data()
}

// ofMuster holds the settings that Ansible does not have. Ansible ignores their section, so one file serves both.
var ofMuster = [...]Setting{
	{Plugin: "muster", Name: "python", Env: "MUSTER_PYTHON", INI: "muster.python"},
	{Plugin: "muster", Name: "record", Type: Bool, Default: true, Env: "MUSTER_RECORD", INI: "muster.record"},
	{Plugin: "muster", Name: "record_diffs", Type: Bool, Default: false, Env: "MUSTER_RECORD_DIFFS", INI: "muster.record_diffs"},
	{Plugin: "muster", Name: "record_keep", Type: Int, Default: 500, Env: "MUSTER_RECORD_KEEP", INI: "muster.record_keep"},
	{Plugin: "muster", Name: "host_notice", Type: Bool, Default: true, Env: "MUSTER_HOST_NOTICE", INI: "muster.host_notice"},
	{Plugin: "muster", Name: "record_variables", Type: Bool, Default: true, Env: "MUSTER_RECORD_VARIABLES", INI: "muster.record_variables"},
	{Plugin: "muster", Name: "record_output", Type: Bool, Default: false, Env: "MUSTER_RECORD_OUTPUT", INI: "muster.record_output"},
	{Plugin: "muster", Name: "record_path", Type: Path, Env: "MUSTER_RECORD_PATH", INI: "muster.record_path"},
	{Plugin: "muster", Name: "record_url", Env: "MUSTER_RECORD_URL", INI: "muster.record_url"},
	{Plugin: "muster", Name: "undo_days", Type: Int, Default: 14, Env: "MUSTER_UNDO_DAYS", INI: "muster.undo_days"},
	{Plugin: "muster", Name: "undo_dir", Env: "MUSTER_UNDO_DIR", INI: "muster.undo_dir"},
	{Plugin: "muster", Name: "undo_limit", Type: Int, Default: 1024, Env: "MUSTER_UNDO_LIMIT", INI: "muster.undo_limit"},
	{Plugin: "muster", Name: "exact_output", Type: Bool, Env: "MUSTER_EXACT_OUTPUT", INI: "muster.exact_output"},
	{Plugin: "muster", Name: "read_ahead", Type: Bool, Default: true, Env: "MUSTER_READ_AHEAD", INI: "muster.read_ahead"},
	{Plugin: "muster", Name: "warm", Default: "0", Env: "MUSTER_WARM", INI: "muster.warm"},
	{Plugin: "muster", Name: "slow_way", Default: "auto", Choices: "auto always never", Env: "MUSTER_SLOW_WAY", INI: "muster.slow_way", Vars: "ansible_muster_slow_way"},
	{
		Plugin: "muster", Name: "stream_connections", Type: List, Env: "MUSTER_STREAM_CONNECTIONS", INI: "muster.stream_connections",
		Default: "ansible.builtin.paramiko_ssh,kubernetes.core.kubectl,community.okd.oc,community.general.incus,community.general.lxd," +
			"community.docker.nsenter,community.libvirt.libvirt_lxc",
	},
	{Plugin: "muster", Name: "helper_cache", Env: "MUSTER_HELPER_CACHE", INI: "muster.helper_cache", Vars: "ansible_muster_helper_cache"},
	{Plugin: "muster", Name: "cluster", Env: "MUSTER_CLUSTER", INI: "muster.cluster"},
	{Plugin: "muster", Name: "cluster_key_file", Type: Path, Env: "MUSTER_CLUSTER_KEY_FILE", INI: "muster.cluster_key_file"},
	{Plugin: "muster", Name: "cluster_namespace", Default: "default", Env: "MUSTER_CLUSTER_NAMESPACE", INI: "muster.cluster_namespace"},
	{Plugin: "muster", Name: "cluster_api_key_file", Type: Path, Env: "MUSTER_CLUSTER_API_KEY_FILE", INI: "muster.cluster_api_key_file"},
	{Plugin: "muster", Name: "cluster_tls", Type: Bool, Env: "MUSTER_CLUSTER_TLS", INI: "muster.cluster_tls"},
	{Plugin: "muster", Name: "cluster_tls_ca", Type: Path, Env: "MUSTER_CLUSTER_TLS_CA", INI: "muster.cluster_tls_ca"},
	{Plugin: "muster", Name: "cluster_tls_cert", Type: Path, Env: "MUSTER_CLUSTER_TLS_CERT", INI: "muster.cluster_tls_cert"},
	{Plugin: "muster", Name: "cluster_tls_key", Type: Path, Env: "MUSTER_CLUSTER_TLS_KEY", INI: "muster.cluster_tls_key"},
	{Plugin: "muster", Name: "cluster_zone", Env: "MUSTER_CLUSTER_ZONE", INI: "muster.cluster_zone"},
	{Plugin: "muster", Name: "cluster_patience", Type: Int, Default: 30, Env: "MUSTER_CLUSTER_PATIENCE", INI: "muster.cluster_patience"},
	{Plugin: "muster", Name: "cluster_env", Type: List, Env: "MUSTER_CLUSTER_ENV", INI: "muster.cluster_env"},
	{Plugin: "muster", Name: "cluster_worker_env", Type: List, Env: "MUSTER_CLUSTER_WORKER_ENV", INI: "muster.cluster_worker_env"},
}
