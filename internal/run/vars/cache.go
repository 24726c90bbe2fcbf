package vars

import (
	"errors"
	"fmt"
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

// Cache keeps facts between runs. A nil Cache keeps nothing. What it holds came from hosts, so it is read back as data,
// whatever marks of trust it bears.
type Cache struct {
	facts    FactStore
	readOnly bool
}

// FactStore is where a [Cache] has them. It deals with its own failures.
type FactStore interface {
	// Load returns nil for a host that it does not have.
	Load(host string) *value.Dict
	Store(host string, facts *value.Dict)
	Remove(host string)
}

// CachePlugins supplies the stores that are written in Python.
type CachePlugins interface {
	// ReplacesPlugin reports whether the user has a plugin of their own under a short name.
	ReplacesPlugin(kind, name string) bool
	FactCache(name string) (FactStore, error)
}

// Freeze keeps the run from changing what is stored.
func (c *Cache) Freeze() {
	if c != nil {
		c.readOnly = true
	}
}

// NewCache returns the cache that the settings ask for.
func NewCache(cfg *config.Config, plugins CachePlugins, warn diag.Warner) (*Cache, error) {
	name := config.CachePlugin.In(cfg)
	if short := collection.Short(name); short != "memory" && short != "jsonfile" || plugins.ReplacesPlugin("cache", name) {
		store, err := plugins.FactCache(name)
		if err != nil {
			return nil, diag.Locate(fmt.Errorf("Facts cannot be cached: %w", err), diag.Config, config.CachePlugin.Of(cfg).Pos)
		}
		return &Cache{facts: store}, nil
	} else if short == "memory" {
		return nil, nil
	}
	files := &jsonFiles{config.JSONFileURI.In(cfg), config.JSONFilePrefix.In(cfg), time.Duration(config.JSONFileTimeout.In(cfg)) * time.Second, warn}
	if files.dir == "" {
		return nil, diag.Errorf(diag.Config, diag.Pos{}, "The cache plugin jsonfile needs a folder.").WithHint("Set fact_caching_connection.")
	}
	return &Cache{facts: files}, os.MkdirAll(files.dir, 0o777)
}

func (c *Cache) load(host string) *value.Dict {
	if c == nil {
		return nil
	}
	return c.facts.Load(host)
}

func (c *Cache) store(host string, facts *value.Dict) {
	if !c.readOnly {
		c.facts.Store(host, facts)
	}
}

func (c *Cache) remove(host string) {
	if c != nil && !c.readOnly {
		c.facts.Remove(host)
	}
}

// jsonFiles are the files of Ansible's jsonfile plugin.
type jsonFiles struct {
	dir, prefix string
	// maxAge is zero where entries never expire.
	maxAge time.Duration
	warn   diag.Warner
}

// payloadKey wraps the facts in a file of the first schema, whose number is in the file's name.
const payloadKey = "__payload__"

func (c *jsonFiles) path(host string) string {
	return filepath.Join(c.dir, c.prefix+"s1_"+strings.ReplaceAll(host, "/", "%2F"))
}

func (c *jsonFiles) Load(host string) *value.Dict {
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
		c.warn.Warnf(diag.Pos{}, "The cached facts in %s cannot be read, so they are not used: %v", path, err)
	}
	facts, _ := external.Untagged(parsed).(*value.Dict)
	return facts
}

func (c *jsonFiles) Store(host string, facts *value.Dict) {
	text := value.JSON(value.DictOf(payloadKey, value.JSON(facts, value.JSONStyle{})), value.JSONStyle{})
	if err := atomicfile.Replace(c.path(host), []byte(text)); err != nil {
		c.warn.Warnf(diag.Pos{}, "The facts of %s could not be cached: %v", host, err)
	}
}

func (c *jsonFiles) Remove(host string) {
	if err := os.Remove(c.path(host)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.warn.Warnf(diag.Pos{}, "The cached facts of %s could not be removed: %v", host, err)
	}
}
