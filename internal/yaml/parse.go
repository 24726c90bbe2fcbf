// Package yaml reads and writes YAML as Ansible does: version 1.1 as PyYAML understands it, with the tags !unsafe and
// !vault. Text that is valid JSON is read as JSON.
package yaml

import (
	"bytes"
	"errors"
	"io"
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/value"
)

// Duplicates says what to do about a key that a mapping has twice. The last value wins.
type Duplicates string

// The values of Ansible's setting duplicate_dict_key. The zero value warns.
const (
	WarnOfDuplicates Duplicates = "warn"
	RefuseDuplicates Duplicates = "error"
	IgnoreDuplicates Duplicates = "ignore"
)

// Options say how to read a document. The zero Options read untrusted data.
type Options struct {
	// File names the source in positions.
	File string
	// Trusted makes a *value.Template of each string value that holds markup and is not under !unsafe.
	Trusted bool
	// Wrote, if set, is given every string and key of a Trusted document that is not under !unsafe.
	Wrote func(text string)
	// Vault returns the function that decrypts an inline value. Without it such values cannot be read.
	Vault func(ciphertext string, trusted bool) func() (string, error)
	// NoJSON reads text as YAML even where it is valid JSON. The two differ in numbers such as 1e3.
	NoJSON     bool
	Duplicates Duplicates
	Warn       diag.Warner
}

// Parse reads one document. Empty text is nil. Errors are *diag.Error, without a stage.
func Parse(data []byte, opts Options) (any, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !opts.NoJSON && mayBeJSON(data) {
		if v, err := value.ParseJSON(string(data)); err == nil {
			return opts.Adopt(v, diag.Pos{File: opts.File}), nil
		}
	}
	nodes, err := compose(data, opts.File)
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	b := builder{Options: opts, source: data}
	if len(nodes) > 1 {
		return nil, failf(b.pos(nodes[1]), "Expected a single document in the stream but found another document.")
	}
	return b.build(nodes[0].Content[0], opts.Trusted)
}

// ParseAll reads a stream of documents.
func ParseAll(data []byte, opts Options) ([]any, error) {
	nodes, err := compose(data, opts.File)
	if err != nil {
		return nil, err
	}
	b := builder{Options: opts, source: data}
	documents := make([]any, len(nodes))
	for i, node := range nodes {
		if documents[i], err = b.build(node.Content[0], opts.Trusted); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// mayBeJSON spares most YAML files a copy.
func mayBeJSON(data []byte) bool {
	data = bytes.TrimSpace(data)
	return len(data) > 0 && (data[0] == '{' || data[0] == '[' || !bytes.ContainsRune(data, '\n'))
}

// maxRepairs bounds the times that one text is parsed again.
const maxRepairs = 100

// compose returns the node tree of each document.
func compose(data []byte, file string) ([]*goyaml.Node, error) {
	for repairs := 0; ; repairs++ {
		nodes, err := composeStrictly(data)
		problem, ok := errors.AsType[*goyaml.LoadError](err)
		if !ok {
			return nodes, err
		}
		repaired := repair(data, problem)
		if repaired == nil || repairs == maxRepairs {
			return nil, explain(data, file, problem)
		}
		data = repaired
	}
}

func composeStrictly(data []byte) ([]*goyaml.Node, error) {
	loader, err := goyaml.NewLoader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var nodes []*goyaml.Node
	for {
		node := new(goyaml.Node)
		if err := loader.Load(node); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
}

// Adopt gives freshly parsed JSON, or any other plain data, the meaning that it has in a document: templates where
// the options trust it, and Ansible's JSON forms of !unsafe and !vault. It changes v in place.
func (o Options) Adopt(v any, pos diag.Pos) any {
	switch v := v.(type) {
	case string:
		return o.text(v, pos, o.Trusted)
	case *value.List:
		o.adoptAll(v.Items, pos)
	case value.Tuple:
		o.adoptAll(v, pos)
	case *value.Dict:
		if unsafe, ok := v.Get("__ansible_unsafe"); ok && v.Len() == 1 {
			return unsafe
		}
		if ciphertext, ok := v.At("__ansible_vault").(string); ok && v.Len() == 1 {
			return o.vaulted(ciphertext, pos, o.Trusted)
		}
		adopted := value.Dict{Pos: pos}
		for _, e := range v.Entries() {
			if key, ok := e.Key.(string); ok {
				e.Key = o.note(key, o.Trusted)
			}
			adopted.Put(value.Entry{Key: e.Key, Value: o.Adopt(e.Value, pos)})
		}
		*v = adopted
	}
	return v
}

func (o Options) adoptAll(items []any, pos diag.Pos) {
	for i, item := range items {
		items[i] = o.Adopt(item, pos)
	}
}

// note reports trusted text to Wrote, and returns the string that the document is to hold.
func (o *Options) note(text string, trusted bool) string {
	if !trusted || o.Wrote == nil {
		return text
	}
	if len(text) == 1 {
		text = strings.Clone(text) // trust goes by address, and Go gives all strings of one byte the same one
	}
	o.Wrote(text)
	return text
}

func (o *Options) text(text string, pos diag.Pos, trusted bool) any {
	if text = o.note(text, trusted); trusted {
		return value.Trusted(text, pos)
	}
	return text
}

func (o *Options) vaulted(ciphertext string, pos diag.Pos, trusted bool) *value.Vaulted {
	v := &value.Vaulted{Ciphertext: ciphertext, Pos: pos, Trusted: trusted}
	if o.Vault != nil {
		v.Decrypt = o.Vault(ciphertext, trusted)
	} else {
		v.Decrypt = func() (string, error) { return "", errors.New("encrypted values cannot be read from this source") }
	}
	return v
}
