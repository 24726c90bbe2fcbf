package jinja

import (
	"fmt"
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

type forStmt struct {
	target, over, filter expr
	body, otherwise      []stmt
	recursive            bool
}

// loop is the variable of that name.
type loop struct {
	stmt         *forStmt
	outer        *frame
	items        []any
	index, depth int
	last         any // what changed was given before
}

func (t *forStmt) exec(s *State) { t.run(s, s.frame, t.over.eval(s), 0) }

func (t *forStmt) run(s *State, outer *frame, over any, depth int) {
	l := &loop{stmt: t, outer: outer, items: s.LazyItems(over), depth: depth}
	inner, before := &frame{parent: outer, names: make([]binding, 0, 4)}, s.frame
	s.frame = inner
	if t.filter != nil {
		l.items = slices.DeleteFunc(slices.Clone(l.items), func(item any) bool {
			s.assign(inner, t.target, item)
			return !s.Truth(t.filter.eval(s))
		})
	}
	for i, item := range l.items {
		s.step()
		l.index, inner.names = i, append(inner.names[:0], binding{"loop", l})
		s.assign(inner, t.target, item)
		s.exec(t.body)
		jump := s.jump
		if s.jump = ""; jump == "break" {
			break
		}
	}
	if len(l.items) == 0 {
		s.execIn(&frame{parent: outer}, t.otherwise)
	}
	s.frame = before
}

func (l *loop) TypeName() string { return "LoopContext" }
func (l *loop) String() string   { return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, len(l.items)) }

func (l *loop) call(s *State, args []any, _ *value.Dict) any {
	if !l.stmt.recursive || len(args) != 1 {
		Failf("The loop must have the 'recursive' marker to be called recursively, with one argument.")
	}
	s.enter()
	defer s.leave()
	return s.capture(func() { l.stmt.run(s, l.outer, args[0], l.depth+1) })
}

func (l *loop) Attr(name string) (any, bool) {
	switch name {
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(len(l.items) - l.index), true
	case "revindex0":
		return int64(len(l.items) - l.index - 1), true
	case "first":
		return l.index == 0, true
	case "last":
		return l.index == len(l.items)-1, true
	case "length":
		return int64(len(l.items)), true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "previtem":
		return l.neighbour(l.index-1, "previous"), true
	case "nextitem":
		return l.neighbour(l.index+1, "next"), true
	case "cycle":
		return NewFunc("cycle(first, *others)", Lazy, func(c Call) any {
			return append(c.Args, c.Rest...)[l.index%(1+len(c.Rest))]
		}), true
	case "changed":
		return NewFunc("changed(*values)", 0, func(c Call) any {
			before := l.last
			l.last = value.Tuple(c.Rest)
			return !c.Equal(before, l.last)
		}), true
	}
	return nil, false
}

func (l *loop) neighbour(i int, which string) any {
	if i < 0 || i >= len(l.items) {
		return Undefinedf("there is no %s item", which)
	}
	return l.items[i]
}
