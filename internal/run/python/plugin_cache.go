package python

import (
	"errors"
	"fmt"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/vars"
)

// factCache is a cache plugin, in a worker of its own. Its failure stops the run, as it does Ansible's.
type factCache struct {
	bridge *Bridge
	name   string

	mu     sync.Mutex
	worker *worker
}

// FactCache is part of [vars.CachePlugins].
func (b *Bridge) FactCache(name string) (vars.FactStore, error) {
	if err := b.FindPlugin("cache", name); errors.Is(err, connection.ErrNoPlugin) {
		return nil, fmt.Errorf("the cache plugin '%s' was not found", name)
	} else if err != nil {
		return nil, err
	}
	w, err := b.workers.fork()
	if err != nil {
		return nil, err
	}
	if _, _, err := b.request().on(w, "cache", "name", name, "verb", "open"); err != nil {
		return nil, fmt.Errorf("the cache plugin '%s' cannot be loaded: %w", name, err)
	}
	return &factCache{bridge: b, name: name, worker: w}, nil
}

func (c *factCache) ask(verb, host string, facts *value.Dict) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.bridge.request()
	answer, _, err := r.on(c.worker, "cache", "name", c.name, "verb", verb, "host", host, "facts", facts.Clone())
	if err != nil && r.ctx.Err() == nil {
		_ = c.bridge.stop(diag.Errorf(diag.Config, diag.Pos{}, "The cache plugin '%s' could not %s the facts of %s: %w", c.name, verb, host, err))
	}
	return answer
}

func (c *factCache) Load(host string) *value.Dict {
	facts, _ := c.ask("read", host, nil).(*value.Dict)
	return facts
}

func (c *factCache) Store(host string, facts *value.Dict) { c.ask("store", host, facts) }

func (c *factCache) Remove(host string) { c.ask("remove", host, nil) }
