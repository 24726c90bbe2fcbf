package pyregex

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/lang/value"
)

// machine runs a program on one text. It backtracks in Python's order, so it finds Python's match and groups.
//
// A state that it comes to for the second time has failed the first time, or there would have been a match. So once a
// search proves costly it keeps a [memo] of them, which makes the time linear. That does not hold where the way ahead
// depends on more than the state: in a pattern that reads its groups, and while a loop's round has matched nothing.
type machine struct {
	*Regexp
	text      string
	registers []int
	stack     []frame
	// whole asks for a match up to the end of the text, and none may end at notAt.
	whole bool
	notAt int
	// requiredAt is where the text that every match holds was last found.
	requiredAt int

	memo *memo
	// credit is the work that may be done before the next [machine.takeStock].
	credit   int
	deadline time.Time
	err      error
}

// frame is a way not yet tried: going on from an instruction at each position from at back to floor. With a negative
// instruction, it says instead that the register floor is to hold at again.
type frame struct{ instruction, at, floor int }

func (re *Regexp) on(text string) *machine {
	return &machine{Regexp: re, text: text, notAt: none, requiredAt: none, credit: 2*len(text) + 200}
}

// search finds the first match that starts from one position to another.
func (m *machine) search(at, last int) (*Match, error) {
	if m.anchored {
		last = 0
	}
	for at <= last && m.err == nil {
		if at = m.nextStart(at, last); at > last {
			break
		}
		if m.registers == nil {
			m.registers, m.stack = slices.Repeat([]int{none}, m.program.registers), make([]frame, 0, 8)
		}
		m.memo.dropBefore(at)
		if end := m.run(0, at); end != none && m.err == nil {
			return m.found(at, end), nil
		}
		_, size := utf8.DecodeRuneInString(m.text[at:])
		at += max(size, 1)
	}
	return nil, m.err
}

// nextStart skips the positions at which no match can start.
func (m *machine) nextStart(at, last int) int {
	if m.requiredAt < at && m.required != "" {
		i := strings.Index(m.text[at:], m.required)
		if i < 0 {
			return last + 1
		}
		// A match reaches that text, so it starts after whatever it cannot hold.
		m.requiredAt = at + i
		for i > 0 && !m.foreign[m.text[at+i-1]] {
			i--
		}
		at += i
	}
	if m.prefix != "" && at < last {
		if i := strings.Index(m.text[at:], m.prefix); i >= 0 {
			return at + i
		}
		return last + 1
	}
	for at < last && m.never[m.text[at]] {
		at++
	}
	return at
}

// found returns the match, and makes ready to look for the next. After an empty match, that may not be empty too.
func (m *machine) found(start, end int) *Match {
	m.registers[0], m.registers[1] = start, end
	match := &Match{re: m.Regexp, text: m.text, bounds: slices.Clone(m.registers[:2*len(m.names)])}
	for i := range m.registers {
		m.registers[i] = none
	}
	if m.stack, m.notAt = m.stack[:0], none; start == end {
		m.notAt = end
	}
	m.memo.forget(0, m.slots, end, end)
	return match
}

// run returns where the program from an instruction on ends its match, or none.
func (m *machine) run(pc, at int) int {
	for base := len(m.stack); ; {
		in := &m.code[pc]
		switch pc++; in.op {
		case opText:
			at = when(strings.HasPrefix(m.text[at:], in.text), at+len(in.text))
		case opSet:
			size := in.set.take(m.text, at)
			at = when(size > 0, at+size)
		case opRun:
			at = m.takeRun(in, pc, at)
		case opAnchor:
			at = when(m.isAt(in.node, at), at)
		case opReference:
			at = m.takeGroup(in.node, at)
		case opSave:
			m.stack = append(m.stack, frame{none, m.registers[in.register], in.register})
			m.registers[in.register] = at
		case opJump:
			pc = in.target
		case opEither:
			m.stack = append(m.stack, frame{in.target, at, at})
		case opRather:
			m.stack, pc = append(m.stack, frame{pc, at, at}), in.target
		case opIfEmpty:
			if m.registers[in.register] == at {
				pc = in.target
			}
		case opIfUnset:
			if m.registers[in.register] < max(m.registers[in.register-1], 0) {
				pc = in.target
			}
		case opJoin:
			at = when(m.memo == nil || m.isNew(in, at), at)
		case opInner:
			pc, at = in.target, m.inner(in, pc, at)
		case opEnd:
			return at
		case opMatch:
			if at != m.notAt && (!m.whole || at == len(m.text)) {
				return at
			}
			at = none
		}
		if at == none {
			if pc, at = m.backtrack(base); at == none {
				return none
			}
		}
	}
}

func when(holds bool, at int) int {
	if holds {
		return at
	}
	return none
}

// backtrack returns the latest way that is still to try, above a height of the stack.
func (m *machine) backtrack(base int) (pc, at int) {
	if m.credit--; m.credit < 0 {
		m.takeStock()
	}
	for top := len(m.stack) - 1; top >= base && m.err == nil; top-- {
		f := &m.stack[top]
		if pc, at = f.instruction, f.at; at > f.floor && pc != none {
			f.at = m.before(at)
			return pc, at
		}
		if m.stack = m.stack[:top]; pc != none {
			return pc, at
		}
		m.registers[f.floor] = at
	}
	return none, none
}

// takeStock starts the memo or, where that cannot help, watches the clock.
func (m *machine) takeStock() {
	switch m.credit = 1 << 24; {
	case !m.readsGroups && m.memo == nil:
		m.memo = newMemo(m.slots, len(m.text))
	case m.deadline.IsZero():
		m.deadline = time.Now().Add(TimeLimit)
	case time.Now().After(m.deadline):
		m.err = ErrTimeout
	}
}

func (m *machine) isNew(in *instruction, at int) bool {
	return in.register != none && m.registers[in.register] == at || m.memo.visit(in.slot, at)
}

// before returns where the character that ends at a position starts.
func (m *machine) before(at int) int {
	if m.text[at-1] < utf8.RuneSelf {
		return at - 1
	}
	_, size := utf8.DecodeLastRuneInString(m.text[:at])
	return at - size
}

// takeRun takes as many characters as it may, and leaves one frame for all the shorter runs.
func (m *machine) takeRun(in *instruction, next, at int) int {
	start := at
	for range in.node.min {
		size := in.set.take(m.text, at)
		if at += size; size == 0 {
			return none
		}
	}
	floor, remember := at, m.memo != nil && in.node.max == unbounded
	if remember && !m.isNew(in, at) {
		return none
	}
	for range in.node.max - in.node.min {
		size := in.set.take(m.text, at)
		if size == 0 || remember && !m.memo.visit(in.slot, at+size) {
			break
		}
		at += size
	}
	if m.credit -= at - start; at > floor {
		m.stack = append(m.stack, frame{next, m.before(at), floor})
	}
	return at
}

// inner runs an atomic group or a lookaround, whose first match is final.
func (m *machine) inner(in *instruction, pc, at int) int {
	n, start, base := in.node, at, len(m.stack)
	for i := 0; n.behind && i < n.subs[0].shortest; i++ {
		if start == 0 {
			return when(n.negated, at)
		}
		start = m.before(start)
	}
	end := m.run(pc, start)
	if end == none {
		return when(n.negated, at)
	}
	m.memo.forget(in.slot, in.endSlot, start, end) // these did not fail
	kept := slices.DeleteFunc(m.stack[base:], func(f frame) bool { return f.instruction != none })
	if m.stack = m.stack[:base+len(kept)]; n.kind == atomicGroup {
		return end
	}
	return when(!n.negated, at)
}

func (m *machine) isAt(n *node, at int) bool {
	text, lines := m.text, n.flags&Multiline != 0
	switch n.char {
	case 'A':
		return at == 0
	case 'Z':
		return at == len(text)
	case '^':
		return at == 0 || lines && text[at-1] == '\n'
	case '$':
		return at == len(text) || text[at] == '\n' && (lines || at == len(text)-1)
	}
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return text != "" && (inClass('w', before, n.flags) != inClass('w', after, n.flags)) == (n.char == 'b')
}

// takeGroup matches again what a group has matched.
func (m *machine) takeGroup(n *node, at int) int {
	start, end := m.registers[2*n.group], m.registers[2*n.group+1]
	if start == none || end < start {
		return none
	}
	for start < end {
		if at == len(m.text) {
			return none
		}
		want, wantSize := value.DecodeRune(m.text[start:])
		have, haveSize := value.DecodeRune(m.text[at:])
		folds := n.flags&IgnoreCase != 0 && (n.flags&ASCII == 0 || max(want, have) < utf8.RuneSelf)
		if want != have && (!folds || unicode.ToLower(want) != unicode.ToLower(have)) {
			return none
		}
		start, at, m.credit = start+wantSize, at+haveSize, m.credit-1
	}
	return at
}
