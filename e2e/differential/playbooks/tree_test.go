package playbooks

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/muster/muster/internal/lang/jinja"
)

// node is a part of a project: the whole, a file, or something in a file. The shrinker knows nothing else of a case.
type node struct {
	// key is its name in a mapping. That of a file is its path.
	key      string
	text     string
	shape    shape
	children []*node
	// needed is true of a part without which its parent makes no sense, or would reach a host.
	needed bool
}

type shape int

const (
	scalar shape = iota
	mapping
	sequence
	// lines are the text, if any, and then those of the children.
	lines
)

// leaf returns a value that is written in YAML's flow style.
func leaf(key, text string) *node { return &node{key: key, text: text} }

func dict(key string, children ...*node) *node {
	return (&node{key: key, shape: mapping}).add(children...)
}

func list(key string, children ...*node) *node {
	return (&node{key: key, shape: sequence}).add(children...)
}

func text(key, first string) *node { return &node{key: key, text: first, shape: lines} }

func (n *node) need() *node {
	n.needed = true
	return n
}

// add appends children, but for those that are nil or whose key is taken.
func (n *node) add(children ...*node) *node {
	for _, child := range children {
		if child != nil && (child.key == "" || n.at(child.key) == nil) {
			n.children = append(n.children, child)
		}
	}
	return n
}

func (n *node) at(key string) *node {
	if i := slices.IndexFunc(n.children, func(child *node) bool { return child.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// render returns the lines of a file, or of a part of one.
func (n *node) render() (all []string) {
	if n.text != "" {
		all = []string{n.text}
	}
	for _, child := range n.children {
		inner := child.render()
		switch {
		case n.shape == lines:
			all = append(all, inner...)
		case n.shape == sequence:
			all = append(append(all, "- "+inner[0]), indented(inner[1:])...)
		case len(child.children) == 0:
			all = append(all, child.key+": "+inner[0])
		default:
			all = append(append(all, child.key+":"), indented(inner)...)
		}
	}
	if all == nil {
		return []string{map[shape]string{mapping: "{}", sequence: "[]"}[n.shape]}
	}
	return all
}

func indented(all []string) []string {
	for i := range all {
		all[i] = "  " + all[i]
	}
	return all
}

// archive returns the files of a project.
func (n *node) archive() *txtar.Archive {
	a := &txtar.Archive{}
	for _, file := range n.children {
		a.Files = append(a.Files, txtar.File{Name: path.Clean(file.key), Data: []byte(strings.Join(file.render(), "\n") + "\n")})
	}
	return a
}

// simpler returns n without each of its parts in turn, and with each block replaced by its tasks. Larger steps come first.
func (n *node) simpler() (all []*node) {
	with := func(i int, others ...*node) {
		variant := *n
		variant.children = slices.Concat(n.children[:i], others, n.children[i+1:])
		all = append(all, &variant)
	}
	for i, child := range slices.Backward(n.children) {
		if !child.needed {
			with(i)
		}
		if block := child.at("block"); block != nil {
			with(i, block.children...)
		}
		for _, other := range child.simpler() {
			with(i, other)
		}
	}
	return all
}

// set gives a mapping a value, in the place of any that it has under that key.
func (n *node) set(key, text string) {
	if n.add(leaf(key, text)); n.at(key).text != text {
		*n.at(key) = *leaf(key, text)
	}
}

func (n *node) drop(key string) {
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.key == key })
}

func (n *node) clone() *node {
	other := *n
	other.children = jinja.Map(n.children, (*node).clone)
	return &other
}
