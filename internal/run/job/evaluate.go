package job

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/run/vars"
)

// machine is a host with its variables.
type machine struct {
	name string
	vars *vars.Stack
}

// Delegate is what a result says of delegate_to. It is zero for a task that stays on its host.
type Delegate struct{ Name, Address string }

// evaluate returns the result of a task that its delegate or its condition keeps from running, or nil.
func (a *attempt) evaluate() *Result {
	err := a.chooseMachine()
	if err == nil {
		var ok bool
		var condition any
		if ok, condition, err = keyword.Holds(a.templar, "when", a.task.Keywords[playbook.When]); ok {
			return nil
		} else if err == nil {
			return skipped(condition)
		}
	}
	r := failedWith(err, diag.Template, a.task.Pos)
	r.Delegate = a.delegate
	return r
}

// chooseMachine settles the machine that the attempt runs on. As in Ansible that comes before the condition, which sees the
// delegate's variables, and cannot guard against a delegate that is undefined.
func (a *attempt) chooseMachine() error {
	a.machine, a.onMachine = machine{a.job.Host, a.job.taskVars}, a.templar
	a.job.machine = &a.machine
	written := a.task.Keywords[playbook.DelegateTo]
	if written == nil {
		return nil
	}
	k := a.keywords()
	setting, v := k.Innermost(playbook.DelegateTo.String(), &playbook.Setting{Value: written.Value, Pos: written.Pos}) // omit inherits nothing
	switch {
	case k.Err != nil:
		a.delegate.Name = written.Text()
		return k.Err
	case setting == nil || setting.Value == "":
		return nil
	case v == nil || v == "":
		a.delegate.Name = setting.Text()
		return diag.Errorf(diag.Template, setting.Pos, "Empty hostname produced from delegate_to: %s", value.Repr(setting.Value))
	}
	name := value.Str(v)
	stack, err := a.job.assigned.Frame.For(a.runner.Vars.Host(name))
	if err != nil {
		return err
	}
	original := value.DictOf("inventory_hostname", a.job.Host)
	a.onMachine = a.templar.With(stack.With(a.loopVars, original))
	a.learnt.Set("ansible_delegated_vars", value.DictOf(name, value.Scope{View: stack.With(original).Over(connectionVars{a.job})}))
	a.delegate.Name, a.machine = name, machine{name, stack}
	if address, _, _ := a.onMachine.Var("ansible_host"); address != nil && address != name {
		written, _ := connectionVars{a.job}.Get("ansible_connection")
		if connection, _ := a.onMachine.Value(written); connection != "local" { // which has no use for an address
			a.delegate.Address = value.Str(address)
		}
	}
	return nil
}
