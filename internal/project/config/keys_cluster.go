package config

// The keys of the settings that lead to a cluster.
const (
	Cluster           Key[string]   = "muster/cluster"
	ClusterKeyFile    Key[string]   = "muster/cluster_key_file"
	ClusterNamespace  Key[string]   = "muster/cluster_namespace"
	ClusterAPIKeyFile Key[string]   = "muster/cluster_api_key_file"
	ClusterTLS        Key[bool]     = "muster/cluster_tls"
	ClusterTLSCA      Key[string]   = "muster/cluster_tls_ca"
	ClusterTLSCert    Key[string]   = "muster/cluster_tls_cert"
	ClusterTLSKey     Key[string]   = "muster/cluster_tls_key"
	ClusterZone       Key[string]   = "muster/cluster_zone"
	ClusterPatience   Key[int]      = "muster/cluster_patience"
	ClusterWorkerEnv  Key[[]string] = "muster/cluster_worker_env"
	ClusterEnv        Key[[]string] = "muster/cluster_env"
)
