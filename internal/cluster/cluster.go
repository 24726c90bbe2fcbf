// Package cluster is runs on many machines. Temporal starts their parts, watches over them and cancels them; PostgreSQL
// carries their bytes. docs/cluster.md describes the whole.
//
// This package finds the two servers. A [client] hands in a [job], for which the workflow in [flow] has one [worker] start
// the run's [controller], and others its [relay]s.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/exit"
)

// Database is the way to a cluster's PostgreSQL, which also holds its record. Both fields are secret.
type Database struct {
	URL string
	Key exchange.Key
}

// Open connects to nothing yet.
func (d Database) Open() (*exchange.DB, error) {
	config, err := record.ParseURL(d.URL)
	if err != nil {
		return nil, fmt.Errorf("The setting record_url: %w", err)
	}
	return exchange.New(config, d.Key)
}

// Servers are a cluster's two. They must be closed.
type Servers struct {
	Address  string
	Database Database
	DB       *exchange.DB
	// Temporal connects when it is first used.
	Temporal client.Client
	// Patience is how long a worker may be silent before it counts as lost.
	Patience time.Duration
}

// leastPatience leaves time for a few heartbeats.
const leastPatience = 2

// Connect reads the settings, and makes sure that the database is there. The logger gets what Temporal's library says.
func Connect(ctx context.Context, cfg *config.Config, address string, logger *slog.Logger) (_ *Servers, err error) {
	missing := func(what, hint string) error {
		return exit.With(exit.Options, diag.Errorf(diag.Config, diag.Pos{}, "A cluster needs %s.", what).WithHint(hint))
	}
	s := &Servers{Address: cmp.Or(address, config.Cluster.In(cfg)), Patience: time.Duration(config.ClusterPatience.In(cfg)) * time.Second}
	switch s.Database.URL = config.RecordURL.In(cfg); {
	case s.Address == "":
		return nil, missing("the address of its Temporal server", "Give --cluster HOST:PORT, or set MUSTER_CLUSTER.")
	case s.Database.URL == "":
		return nil, missing("a PostgreSQL database", "Set MUSTER_RECORD_URL to postgres://USER@HOST/DATABASE.")
	case config.ClusterKeyFile.In(cfg) == "":
		return nil, missing("the key that its clients and workers share", "Set MUSTER_CLUSTER_KEY_FILE. 'muster cluster key FILE' makes the key of a new cluster.")
	case s.Patience < leastPatience*time.Second:
		return nil, exit.Optionsf("The setting cluster_patience must be at least %d seconds.", leastPatience)
	}
	if s.Database.Key, err = exchange.ReadKey(config.ClusterKeyFile.In(cfg)); err != nil {
		return nil, exit.Optionsf("The cluster's key cannot be used: %w", err)
	}
	options, err := temporalOptions(cfg)
	if err != nil {
		return nil, exit.With(exit.Options, err)
	}
	options.HostPort, options.Logger = s.Address, log.NewStructuredLogger(logger)
	if s.Temporal, err = client.NewLazyClient(options); err != nil {
		return nil, exit.Optionsf("The cluster's address %s: %w", s.Address, err)
	}
	if s.DB, err = s.Database.Open(); err != nil {
		return nil, exit.With(exit.Options, err)
	}
	if err := s.DB.Prepare(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("The cluster's database cannot be used: %w", err)
	}
	return s, nil
}

// Close ends the connections.
func (s *Servers) Close() {
	s.Temporal.Close()
	s.DB.Close()
}

// Failed describes an error of the Temporal server, or returns nil for none.
func (s *Servers) Failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("The Temporal server at %s: %w", s.Address, err)
}

func temporalOptions(cfg *config.Config) (options client.Options, err error) {
	authority, certificate, key := config.ClusterTLSCA.In(cfg), config.ClusterTLSCert.In(cfg), config.ClusterTLSKey.In(cfg)
	options.Namespace = config.ClusterNamespace.In(cfg)
	if path := config.ClusterAPIKeyFile.In(cfg); path != "" {
		read := func(context.Context) (string, error) { // each time, so that it can be replaced under a worker
			text, err := os.ReadFile(path)
			return strings.TrimSpace(bom.Trim(string(text))), err
		}
		if _, err := read(context.Background()); err != nil {
			return options, fmt.Errorf("The setting cluster_api_key_file: %w", err)
		}
		options.Credentials = client.NewAPIKeyDynamicCredentials(read)
	}
	if !config.ClusterTLS.In(cfg) && options.Credentials == nil && authority+certificate+key == "" {
		return options, nil
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if options.ConnectionOptions.TLS = secure; authority != "" {
		text, err := os.ReadFile(authority)
		if secure.RootCAs = x509.NewCertPool(); err != nil {
			return options, fmt.Errorf("The setting cluster_tls_ca: %w", err)
		} else if !secure.RootCAs.AppendCertsFromPEM(text) {
			return options, fmt.Errorf("The setting cluster_tls_ca: %s holds no certificate in PEM.", authority)
		}
	}
	if certificate+key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, cmp.Or(key, certificate))
		if err != nil {
			return options, fmt.Errorf("The settings cluster_tls_cert and cluster_tls_key: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return options, nil
}
