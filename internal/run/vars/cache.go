package vars

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/external"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
)

// Cache keeps facts between runs, in the files of Ansible's jsonfile plugin. A nil Cache keeps nothing. What it holds
// came from hosts, so it is read back as data, whatever marks of trust it bears.
type Cache struct {
	dir, prefix string
	// maxAge is zero where entries never expire.
	maxAge   time.Duration
	readOnly bool
}

// Freeze keeps the run from changing the files.
func (c *Cache) Freeze() {
	if c != nil {
		c.readOnly = true
	}
}

// NewCache returns the cache that the settings ask for.
func NewCache(cfg *config.Config) (*Cache, error) {
	switch plugin := config.CachePlugin.Of(cfg); collection.Short(value.Str(plugin.Data())) {
	case "memory":
		return nil, nil
	case "jsonfile":
	default:
		return nil, diag.Errorf(diag.Config, plugin.Pos, "muster cannot keep facts with the cache plugin '%s'.", plugin.Value).
			WithHint("Set fact_caching to jsonfile or memory.")
	}
	c := &Cache{dir: config.JSONFileURI.In(cfg), prefix: config.JSONFilePrefix.In(cfg), maxAge: time.Duration(config.JSONFileTimeout.In(cfg)) * time.Second}
	if c.dir == "" {
		return nil, diag.Errorf(diag.Config, diag.Pos{}, "The cache plugin jsonfile needs a folder.").WithHint("Set fact_caching_connection.")
	}
	return c, os.MkdirAll(c.dir, 0o777)
}

// payloadKey wraps the facts in a file of the first schema, whose number is in the file's name.
const payloadKey = "__payload__"

func (c *Cache) path(host string) string {
	return filepath.Join(c.dir, c.prefix+"s1_"+strings.ReplaceAll(host, "/", "%2F"))
}

func (c *Cache) load(host string, warn diag.Warner) *value.Dict {
	if c == nil {
		return nil
	}
	path := c.path(host)
	if info, err := os.Stat(path); err != nil || c.maxAge > 0 && time.Since(info.ModTime()) > c.maxAge {
		return nil
	}
	data, err := os.ReadFile(path)
	var parsed any
	if err == nil {
		parsed, err = value.ParseJSON(string(data))
	}
	if wrapper, _ := parsed.(*value.Dict); wrapper.Has(payloadKey) {
		parsed, err = value.ParseJSON(value.Str(wrapper.At(payloadKey)))
	}
	if err != nil {
		warn.Warnf(diag.Pos{}, "The cached facts in %s cannot be read, so they are not used: %v", path, err)
	}
	facts, _ := external.Untagged(parsed).(*value.Dict)
	return facts
}

func (c *Cache) store(host string, facts *value.Dict, warn diag.Warner) {
	if c.readOnly {
		return
	}
	text := value.JSON(value.DictOf(payloadKey, value.JSON(facts, value.JSONStyle{})), value.JSONStyle{})
	if err := atomicfile.Replace(c.path(host), []byte(text)); err != nil {
		warn.Warnf(diag.Pos{}, "The facts of %s could not be cached: %v", host, err)
	}
}

func (c *Cache) remove(host string, warn diag.Warner) {
	if c == nil || c.readOnly {
		return
	}
	if err := os.Remove(c.path(host)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		warn.Warnf(diag.Pos{}, "The cached facts of %s could not be removed: %v", host, err)
	}
}
