package engine

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/vars"
)

// machine is a host with its variables.
type machine struct {
	name string
	vars *vars.Stack
}

// delegation is what a result says of delegate_to. It is zero for a task that stays on its host.
type delegation struct{ delegate, delegateAddress string }

// locate settles the machine that the attempt runs on. As in Ansible that comes before the condition, which sees the
// delegate's variables, and cannot guard against a delegate that is undefined.
func (a *attempt) locate() error {
	a.where, a.there = machine{a.host, a.own}, a.templar
	a.machine = &a.where
	written := a.task.Keywords[playbook.DelegateTo]
	if written == nil {
		return nil
	}
	k := a.keywords()
	setting, v := k.innermost(playbook.DelegateTo.String(), &playbook.Setting{Value: written.Value, Pos: written.Pos}) // omit inherits nothing
	switch {
	case k.err != nil:
		a.delegate = written.Text()
		return k.err
	case setting == nil || setting.Value == "":
		return nil
	case v == nil || v == "":
		a.delegate = setting.Text()
		return diag.Errorf(diag.Template, setting.Pos, "Empty hostname produced from delegate_to: %s", value.Repr(setting.Value))
	}
	name := value.Str(v)
	stack, err := a.frame.For(a.vars.Host(name))
	if err != nil {
		return err
	}
	original := value.DictOf("inventory_hostname", a.host)
	a.there = a.templar.With(stack.With(a.loopVars, original))
	a.learnt.Set("ansible_delegated_vars", value.DictOf(name, value.Scope{View: stack.With(original).Over(mirror{a.job})}))
	a.delegate, a.where = name, machine{name, stack}
	if address, _, _ := a.there.Var("ansible_host"); address != nil && address != name {
		written, _ := mirror{a.job}.Get("ansible_connection")
		if connection, _ := a.there.Value(written); connection != "local" { // which has no use for an address
			a.delegateAddress = value.Str(address)
		}
	}
	return nil
}
