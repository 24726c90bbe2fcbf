// Package overlay shows a host as it will be once the actions planned so far have been carried out. A [View] is an
// [inspect.Reader], so a plan needs no second implementation of any module; and it takes actions as an executor would,
// but only into the overlay. What it cannot foresee, it marks as doubted, and it tells when a module has read that.
//
// The controller keeps the list of pending changes, since a host has several helpers and they get replaced. A helper
// keeps the tree that it has built from the list, so that each call brings only what is new.
package overlay

import (
	"cmp"
	"strings"
	"sync"

	"github.com/muster/muster/internal/wire"
)

// tree holds pending changes by path.
type tree struct {
	root  node
	count int
}

// node is a path to which, or below which, something is pending.
type node struct {
	// change is nil where the path only leads to others.
	change   *wire.Pending
	doubt    string
	children map[string]*node
}

// trees has those of this process, by name.
var trees sync.Map

// treeFor returns the tree of a call, up to date, or nil if the call builds on one that this helper does not have.
func treeFor(plan *wire.Plan) *tree {
	t := &tree{}
	if plan.Known == 0 {
		trees.Store(plan.Overlay, t)
	} else if known, _ := trees.Load(plan.Overlay); known == nil || known.(*tree).count != plan.Known && plan.Known != wire.KnownAll {
		trees.Delete(plan.Overlay)
		return nil
	} else {
		t = known.(*tree)
	}
	for _, p := range plan.Pending {
		t.add(p)
	}
	return t
}

func (t *tree) add(p wire.Pending) {
	t.count++
	n := &t.root
	for name := range strings.FieldsFuncSeq(p.Path, isSlash) {
		if n.children[name] == nil {
			if n.children == nil {
				n.children = map[string]*node{}
			}
			n.children[name] = &node{}
		}
		n = n.children[name]
	}
	switch {
	case p.Kind == wire.Doubted:
		n.doubt = cmp.Or(n.doubt, p.Text)
	case p.Kind != wire.Altered:
		n.change, n.children = &p, nil
	case n.isNew():
		p.Kind, p.Text, p.Withheld = wire.Made, n.change.Text, n.change.Withheld
		fallthrough
	default:
		n.change = &p
	}
}

func isSlash(c rune) bool { return c == '/' }

func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	return n.children[name]
}

func (n *node) is(kind wire.PendingKind) bool {
	return n != nil && n.change != nil && n.change.Kind == kind
}

// isNew reports whether nothing of what is really at the path counts.
func (n *node) isNew() bool { return n.is(wire.Made) }

// under returns the node of a path as it is written, or nil, and the first doubt on the way to it.
func (t *tree) under(path string) (n *node, doubt string) {
	n, doubt = &t.root, t.root.doubt
	for name := range strings.FieldsFuncSeq(path, isSlash) {
		if n = n.child(name); n == nil {
			break
		}
		doubt = cmp.Or(doubt, n.doubt)
	}
	return n, doubt
}
