package pyregex

import (
	"fmt"
	"slices"
	"strings"
)

type op uint8

const (
	opText      op = iota // match text
	opSet                 // match one character
	opRun                 // match from node.min to node.max characters of set, as many as lead to a match
	opAnchor              // node
	opReference           // node
	opSave                // put the position in register
	opJump                // to target
	opEither              // go on, or else to target
	opRather              // go to target, or else on
	opIfEmpty             // go to target if the position is the one in register
	opIfUnset             // go to target if the group whose end is in register has not matched
	opJoin                // two paths meet, so the machine may have been here before
	opInner               // match the program that follows on its own, as node says, then go to target
	opEnd                 // of an inner program
	opMatch
)

type instruction struct {
	op               op
	target, register int
	// A join and a run each have a slot in the memo, and in register the start of the round of the loop around them, or
	// none. An inner program has the slots from slot to endSlot.
	slot, endSlot int
	text          string
	set           *set
	node          *node
}

const (
	none = -1
	// maxInstructions bounds a program, in which a group's counted repeats are written out.
	maxInstructions = 1_000_000
)

// program is a pattern as the [machine] runs it. Its first registers are the start and end of each group.
type program struct {
	code             []instruction
	registers, slots int
	// readsGroups is true if what a group has matched bears on the rest of the match.
	readsGroups bool
	// round is, while compiling, the register of the nearest loop whose body may match nothing.
	round int
}

func compile(root *node, groups int) (*program, error) {
	p := &program{registers: 2 * groups, round: none}
	p.node(root)
	if p.emit(instruction{op: opMatch}); len(p.code) > maxInstructions {
		return nil, fmt.Errorf("the pattern has more than %d steps when the repeats of its groups are written out", maxInstructions)
	}
	return p, nil
}

func (p *program) emit(i instruction) int {
	if i.op == opJoin || i.op == opRun {
		i.slot, i.register = p.slots, p.round
		p.slots++
	}
	p.code = append(p.code, i)
	return len(p.code) - 1
}

// patchJumps has jumps lead to the next instruction.
func (p *program) patchJumps(jumps ...int) {
	for _, at := range jumps {
		p.code[at].target = len(p.code)
	}
}

func (p *program) node(n *node) {
	switch n.kind {
	case sequence:
		for subs := n.subs; len(subs) > 0; {
			text, count := leadingText(subs)
			if count > 0 {
				p.emit(instruction{op: opText, text: text})
			} else {
				p.node(subs[0])
			}
			subs = subs[max(count, 1):]
		}
	case alternation:
		p.alternation(n.subs, instruction{op: opEither})
	case condition:
		p.readsGroups = true
		p.alternation(n.subs, instruction{op: opIfUnset, register: 2*n.group + 1})
	case character:
		p.emit(instruction{op: opSet, set: n.set})
	case anchor:
		p.emit(instruction{op: opAnchor, node: n})
	case reference:
		p.readsGroups = true
		p.emit(instruction{op: opReference, node: n})
	case capture:
		p.emit(instruction{op: opSave, register: 2 * n.group})
		p.node(n.subs[0])
		p.emit(instruction{op: opSave, register: 2*n.group + 1})
	case repetition:
		p.repetition(n)
	case atomicGroup, lookaround:
		start, round := p.emit(instruction{op: opInner, node: n, slot: p.slots}), p.round
		p.round = none
		p.node(n.subs[0])
		p.emit(instruction{op: opEnd})
		p.patchJumps(start)
		p.code[start].endSlot, p.round = p.slots, round
	}
}

// leadingText returns the fixed text with which some nodes start, and how many of them make it.
func leadingText(nodes []*node) (text string, count int) {
	var out strings.Builder
	for ; count < len(nodes) && nodes[count].kind == character && nodes[count].char != 0; count++ {
		out.WriteRune(nodes[count].char)
	}
	return out.String(), count
}

func (p *program) alternation(branches []*node, choice instruction) {
	var exits []int
	for _, branch := range branches[:len(branches)-1] {
		other := p.emit(choice)
		p.node(branch)
		exits = append(exits, p.emit(instruction{op: opJump}))
		p.patchJumps(other)
	}
	p.node(branches[len(branches)-1])
	p.join(exits)
}

func (p *program) join(jumps []int) {
	if p.patchJumps(jumps...); len(jumps) > 0 {
		p.emit(instruction{op: opJoin})
	}
}

func (p *program) repetition(n *node) {
	body := n.subs[0]
	if body.kind == character && !n.lazy {
		if p.emit(instruction{op: opRun, set: body.set, node: n}); n.min < n.max && n.max < unbounded {
			p.emit(instruction{op: opJoin})
		}
		return
	}
	for range n.min {
		size := len(p.code)
		if p.node(body); len(p.code) == size || len(p.code) > maxInstructions {
			break
		}
	}
	var exits []int
	if n.max == unbounded {
		head := p.emit(instruction{op: opJoin})
		exits = p.optionalRound(n)
		p.emit(instruction{op: opJump, target: head})
	}
	for i := n.min; i < n.max && n.max < unbounded && len(p.code) <= maxInstructions; i++ {
		exits = append(exits, p.optionalRound(n)...)
	}
	p.join(exits)
}

// optionalRound returns the jumps that leave the loop. As in Python, a round that matches nothing counts, and is the last.
func (p *program) optionalRound(n *node) (exits []int) {
	choice, body := opEither, n.subs[0]
	if n.lazy {
		choice = opRather
	}
	if exits = []int{p.emit(instruction{op: choice})}; body.shortest > 0 {
		p.node(body)
		return exits
	}
	outer, start := p.round, p.registers
	p.round, p.registers = start, start+1
	p.emit(instruction{op: opSave, register: start})
	p.node(body)
	p.round = outer
	return append(exits, p.emit(instruction{op: opIfEmpty, register: start}))
}

// searchHints say where a search need not try.
type searchHints struct {
	// Every match starts with prefix, and holds required.
	prefix, required string
	// anchored is true if a match can only be at the start of the text.
	anchored bool
	// never has the bytes at which no match starts, and foreign those that no match holds. All of them are ASCII.
	never, foreign [256]bool
}

func searchHintsOf(root *node) (c searchHints) {
	items := flatten(root)
	if len(items) > 0 && items[0].kind == anchor {
		c.anchored = items[0].char == 'A' || items[0].char == '^' && items[0].flags&Multiline == 0
	}
	items = slices.DeleteFunc(items, func(n *node) bool { return n.longest == 0 })
	c.prefix, _ = leadingText(items)
	for len(items) > 0 {
		text, count := leadingText(items)
		if items = items[max(count, 1):]; len(text) > len(c.required) {
			c.required = text
		}
	}
	for b := range len(set{}.ascii) {
		c.never[b] = root.shortest > 0 && !mayStart(root, b)
		c.foreign[b] = c.required != c.prefix && !mayHold(root, b)
	}
	return c
}

// flatten lists the parts that every match has, in order.
func flatten(n *node) (items []*node) {
	if n.kind != sequence && n.kind != capture && (n.kind != alternation || len(n.subs) > 1) {
		return []*node{n}
	}
	for _, sub := range n.subs {
		items = append(items, flatten(sub)...)
	}
	return items
}

// mayStart reports whether a match of n that is not empty may start with an ASCII character.
func mayStart(n *node, b int) bool {
	switch n.kind {
	case character:
		return n.set.ascii[b]
	case reference:
		return true
	case lookaround:
		return false
	}
	for _, sub := range n.subs {
		if mayStart(sub, b) {
			return true
		} else if n.kind == sequence && sub.shortest > 0 {
			break
		}
	}
	return false
}

// mayHold reports whether a match of n may hold an ASCII character.
func mayHold(n *node, b int) bool {
	if n.kind == character {
		return n.set.ascii[b]
	}
	return n.kind == reference || n.kind != lookaround && slices.ContainsFunc(n.subs, func(sub *node) bool { return mayHold(sub, b) })
}
