package wire

// Plan makes a call part of a plan, or of applying one.
type Plan struct {
	// Key is for the digests of actions, which would otherwise let a short secret be guessed.
	Key []byte
	// Applying has the module act, but only as Allowed lists. Otherwise it acts on an overlay, and not on the host.
	Applying bool
	Allowed  []string

	// Overlay names what the helper knows of the pending changes. It must know Known of them, and Pending are the rest.
	Overlay string
	Known   int
	Pending []Pending
}

// KnownAll stands for whatever number of pending changes the call before has left the helper with.
const KnownAll = -1

// PendingKind says what a [Pending] does to its path.
type PendingKind uint8

// The kinds of pending change.
const (
	Made    PendingKind = iota // a new file, folder or link takes its place
	Altered                    // it gets other attributes
	Gone                       // it is removed, with all below it
	Doubted                    // what is there and below it is not known, for the reason in Text
)

// Pending is one thing that the actions planned so far will have done to a machine.
type Pending struct {
	Kind PendingKind
	// Path is absolute, with its links resolved.
	Path string
	// Mode includes the type of file, and the times are in nanoseconds.
	Mode, Flags                        uint32
	UID, GID, Size, Accessed, Modified int64
	Label                              string
	// Text is a file's content or a link's target, unless it is Withheld. Only Public content may reach another account.
	Text             string
	Withheld, Public bool
}

// FirstUnknownID is the first of the ids that stand in for those which a host has yet to pick for new accounts.
const FirstUnknownID int64 = 4_000_000_000

// Forecast is what a result adds where its call had a [Plan].
type Forecast struct {
	// Digests identify the actions, and Pending is what they do to the overlay.
	Digests []string
	Pending []Pending
	// Unknown says why nothing can be foreseen, and Doubt why what is foreseen is not certain.
	Unknown, Doubt string
	// ValuesUnknown says that only the return values are in doubt. SawPending says that they may describe a pending file.
	ValuesUnknown, SawPending bool
	// Private says that it has looked at a file which not everyone may read.
	Private bool
	// Quiet lists the steps that Ansible does not count as changes.
	Quiet []string
	// Resend says that the helper knows another number of pending changes, and has done nothing.
	Resend bool
	// Moved lists the changes that were not allowed, and so not made.
	Moved []string
}

func (e *encoder) plan(p *Plan) {
	if e.bool(p != nil); p != nil {
		e.bytes(p.Key)
		e.bool(p.Applying)
		e.strings(p.Allowed)
		e.string(p.Overlay)
		e.int(int64(p.Known))
		e.pending(p.Pending)
	}
}

func (d *decoder) plan() *Plan {
	if !d.bool() {
		return nil
	}
	return &Plan{Key: d.bytes(), Applying: d.bool(), Allowed: d.strings(), Overlay: d.string(), Known: int(d.int()), Pending: d.pending()}
}

func (e *encoder) pending(list []Pending) {
	e.count(len(list))
	for _, p := range list {
		e.uint(uint64(p.Kind))
		e.string(p.Path)
		for _, n := range []int64{int64(p.Mode), int64(p.Flags), p.UID, p.GID, p.Size, p.Accessed, p.Modified} {
			e.int(n)
		}
		e.string(p.Label)
		e.string(p.Text)
		e.bool(p.Withheld)
		e.bool(p.Public)
	}
}

func (d *decoder) pending() (list []Pending) {
	d.each(func() {
		d.admit(0)
		list = append(list, Pending{
			Kind: PendingKind(min(d.uint(), uint64(Doubted))), Path: d.string(), Mode: uint32(d.int()), Flags: uint32(d.int()),
			UID: d.int(), GID: d.int(), Size: d.int(), Accessed: d.int(), Modified: d.int(),
			Label: d.string(), Text: d.string(), Withheld: d.bool(), Public: d.bool(),
		})
	})
	return list
}

func (e *encoder) forecast(f *Forecast) {
	if e.bool(f != nil); f != nil {
		e.strings(f.Digests)
		e.pending(f.Pending)
		e.string(f.Unknown)
		e.string(f.Doubt)
		e.bool(f.ValuesUnknown)
		e.bool(f.SawPending)
		e.bool(f.Private)
		e.strings(f.Quiet)
		e.bool(f.Resend)
		e.strings(f.Moved)
	}
}

func (d *decoder) forecast() *Forecast {
	if !d.bool() {
		return nil
	}
	return &Forecast{
		Digests: d.strings(), Pending: d.pending(), Unknown: d.string(), Doubt: d.string(),
		ValuesUnknown: d.bool(), SawPending: d.bool(), Private: d.bool(), Quiet: d.strings(), Resend: d.bool(), Moved: d.strings(),
	}
}
