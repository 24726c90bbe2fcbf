// Package yaml reads and writes YAML as Ansible does: version 1.1 as PyYAML understands it, with the tags !unsafe and
// !vault. Text that is valid JSON is read as JSON.
//
// The syntax is parsed by go.yaml.in/yaml. Values are built here from its nodes, to keep the order and the place of each
// key and to type scalars as PyYAML does. They are written here too, since a rendered file must have PyYAML's quotes and
// line breaks, or it would change on every host.
package yaml

import (
	"bytes"
	"errors"
	"io"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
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
	// Trusted makes a *value.Template of each string value that holds markup and is not under !unsafe, and gives each
	// entry a [value.Origin].
	Trusted bool
	// Encrypted makes the origins and the templates secret.
	Encrypted bool
	// Vault returns the function that decrypts an inline value. Without it such values cannot be read.
	Vault func(ciphertext string) (string, error)
	// NoJSON reads text as YAML even where it is valid JSON. The two differ in numbers such as 1e3.
	NoJSON     bool
	Duplicates Duplicates
	Warn       diag.Warner

	// written holds the trusted strings and keys so far. Those of an entry are a stretch of it.
	written []string
}

// Parse reads one document. Empty text is nil. Errors are *diag.Error, without a stage.
func Parse(data []byte, opts Options) (any, error) {
	data = bom.Trim(data)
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
	if mark := []byte("\n" + bom.Mark); bytes.Contains(data, mark) { // where files were joined; it would become a part of a key
		data = bytes.ReplaceAll(data, mark, mark[:1])
	}
	for repairs := 0; ; repairs++ {
		nodes, err := composeStrictly(data)
		problem, ok := errors.AsType[*goyaml.LoadError](err)
		if !ok {
			if spaced := spaceKeyMarks(data, nodes); spaced != nil && repairs < maxRepairs {
				data = spaced
				continue
			}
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
