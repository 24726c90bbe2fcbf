package journal

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// The names under which helpers answer the calls that this file makes. Only the full helper can take a run back, since
// every run pays for the size of the other.
const (
	Module     = "_journal"
	UndoModule = "_undo"
)

const (
	opList    = "list"
	opTake    = "take"
	opLost    = "lost"
	opHandler = "handler"
	opAccount = "account"
	opStart   = "start"
	opExtend  = "extend"
	opConfirm = "confirm"
	opAsk     = "ask"
)

// lockPatience is how long an undo and an action of its run wait for each other.
const lockPatience = 2 * time.Minute

// Each of these functions returns a call about the journal j.

// ListCall asks for the items of some routes, which [ReadItems] finds in the result. By is as for [TakeCall].
func ListCall(j wire.Journal, routes []int64, by string) *wire.Call {
	numbers := make([]string, len(routes))
	for i, route := range routes {
		numbers[i] = decimal(route)
	}
	return newCall(j, opList, by, pack(numbers...))
}

// TakeCall has items taken back, whose outcomes are the [Answer]. By is the run in whose journal to keep what that
// replaces, and is empty where a run takes itself back.
func TakeCall(j wire.Journal, items []*Item, by string) *wire.Call {
	return newCall(j, opTake, by, pack(IDs(items)...))
}

// LostCall notes that a task does something which no helper sees.
func LostCall(j wire.Journal, why string) *wire.Call { return newCall(j, opLost, why) }

// HandlerCall notes a handler's command line, which no helper sees, with its input.
func HandlerCall(j wire.Journal, shell, line string, input []byte) *wire.Call {
	return newCall(j, opHandler, shell, line, string(input))
}

// AccountCall asks for a user, to which the [Answer] is empty if there is none.
func AccountCall(j wire.Journal, name string) *wire.Call { return newCall(j, opAccount, name) }

// StartCall starts the journal's timer. It must run as a job. The [Answer] to it, and to the three that follow, is the
// timer's state and, once that is [TimerDone], a line for each thing that it could not take back.
func StartCall(j wire.Journal, within time.Duration) *wire.Call {
	return newCall(j, opStart, decimal(int64(within)))
}

// ExtendCall has the timer wait its whole time again.
func ExtendCall(j wire.Journal) *wire.Call { return newCall(j, opExtend) }

// ConfirmCall ends the timer, unless it has expired.
func ConfirmCall(j wire.Journal) *wire.Call { return newCall(j, opConfirm) }

// AskCall does nothing to the timer.
func AskCall(j wire.Journal) *wire.Call { return newCall(j, opAsk) }

func newCall(j wire.Journal, request ...string) *wire.Call {
	module := Module
	if op := request[0]; op == opList || op == opTake || op == opStart {
		module = UndoModule
	}
	return &wire.Call{Module: module, Journal: &j, Args: value.DictOf("request", pack(request...))}
}

func request(call *wire.Call) fields { return unpack(value.Str(call.Args.At("request"))) }

func answer(parts ...string) *wire.Result {
	return &wire.Result{Values: value.DictOf("answer", pack(parts...))}
}

func failure(err error) *wire.Result {
	return &wire.Result{Values: value.DictOf("changed", false, "failed", true, "msg", err.Error()), Stage: diag.Execution}
}

// Answer reads the result of one of this package's calls.
func Answer(result *wire.Result, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	if text, ok := result.Values.At("answer").(string); ok {
		return unpack(text), nil
	}
	return nil, &diag.Error{Stage: diag.Execution, Err: errors.New(value.Str(result.Values.At("msg")))}
}

// ReadItems reads the [Answer] to a [ListCall].
func ReadItems(answer []string) []*Item {
	items := make([]*Item, len(answer))
	for n, text := range answer {
		items[n] = unpackItem(text)
	}
	return items
}

// Serve answers a call to [Module].
func Serve(ctx context.Context, call *wire.Call) *wire.Result {
	if call.Journal == nil {
		return failure(errNoJournal)
	}
	r := request(call)
	var err error
	switch r.at(0) {
	case opLost:
		err = NewKeeper(ctx, call).note(note{kindLost, r.at(1), ""})
	case opAccount:
		var user *inspect.User
		if user, err = inspect.FindUser(inspect.NewLocal(ctx, inspect.Env{}), r.at(1)); user != nil {
			return answer(user.Name)
		}
	case opHandler:
		k := NewKeeper(ctx, call)
		how, _ := packCommand(k.host, process.Cmd{Argv: []string{r.at(1), "-c", r.at(2)}, AsWritten: true}.WithStdin(r.at(3))) // it is in memory
		err = k.note(note{kindHandler, "", how})
	default:
		f, err := findFolder(call.Journal, false)
		if err != nil {
			return failure(err)
		}
		return f.tellTimer(call.Journal.Timer, r.at(0))
	}
	if err != nil {
		return failure(err)
	}
	return answer()
}

// UndoServer is the type of [ServeUndo].
type UndoServer func(context.Context, *wire.Call) (result *wire.Result, rest func())

// ServeUndo answers a call to [UndoModule]. For one that is a job it also returns the rest of that, which takes its time.
func ServeUndo(ctx context.Context, call *wire.Call) (result *wire.Result, rest func()) {
	switch {
	case call.Journal == nil:
		return failure(errNoJournal), func() {}
	case call.Job != nil:
		return startTimer(ctx, call)
	}
	parts, err := undo(ctx, call, request(call))
	if err != nil {
		return failure(err), nil
	}
	return answer(parts...), nil
}

var errNoJournal = errors.New("the call names no journal")

// anyEntry is the item by which a host says that it has the journal of a route, even if that has no step.
const anyEntry = "entry"

func undo(ctx context.Context, call *wire.Call, r fields) (parts []string, err error) {
	f, err := findFolder(call.Journal, false)
	if errors.Is(err, fs.ErrNotExist) && r.at(0) == opList {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	lock, err := f.lock(ctx, unix.LOCK_EX, lockPatience)
	if err != nil {
		return nil, err
	}
	defer release(lock)
	u := &undoer{ctx: ctx, host: inspect.NewLocal(ctx, inspect.Env{Dir: call.Dir}), left: map[string]bool{}}
	if by := r.at(1); by != "" {
		own := *call.Journal
		own.Run = by
		u.keeper = NewKeeper(ctx, &wire.Call{Journal: &own})
	}
	named := unpack(r.at(2))
	if u.history, err = f.load(u.host, func(e *entry) bool { return r.at(0) == opTake || slices.Contains(named, decimal(e.route)) }); err != nil {
		return nil, err
	}
	defer u.close()
	if r.at(0) == opTake {
		// The undo's own journal must not push out the one that it reads.
		_, _ = f.log()
		defer u.dropLinks()
		return u.take(named), nil
	}
	seen := map[int64]bool{}
	for _, e := range u.entries {
		if !seen[e.route] {
			seen[e.route], parts = true, append(parts, (&Item{ID: anyEntry + decimal(e.route), Route: e.route, Verdict: Settled}).pack())
		}
	}
	for _, i := range u.list() {
		parts = append(parts, i.pack())
	}
	return parts, nil
}
