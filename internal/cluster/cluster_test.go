package cluster

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/project/config"
)

func TestEachMissingSettingIsNamed(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	if err := exchange.WriteKey(key); err != nil {
		t.Fatal(err)
	}
	var environ []string
	for _, step := range [][2]string{
		{"", "the address of its Temporal server"}, {"MUSTER_CLUSTER=127.0.0.1:1", "a PostgreSQL database"},
		{"MUSTER_RECORD_URL=mysql://me:hunter2@db", "the key that"}, {"MUSTER_CLUSTER_KEY_FILE=" + key, "The setting record_url"},
		{"MUSTER_CLUSTER_TLS_CA=" + key, "holds no certificate"}, {"MUSTER_CLUSTER_API_KEY_FILE=" + key + ".none", "cluster_api_key_file"},
		{"MUSTER_CLUSTER_PATIENCE=1", "at least 2 seconds"},
	} {
		environ = append(environ, step[0])
		_, err := Connect(t.Context(), jinja.Must(config.LoadFile(environ, "/", "")), "", slog.New(slog.DiscardHandler))
		if text := fmt.Sprint(err); !strings.Contains(text, step[1]) || strings.Contains(text, "hunter2") {
			t.Errorf("with %q: %s", environ, text)
		}
	}
}
