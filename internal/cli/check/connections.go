package check

import (
	"errors"
	"fmt"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
)

// A choice is a place that says how hosts are reached: by which plugin of a kind, or with kind slowWay, whether by a helper.
type choice struct {
	kind, name string
	pos        diag.Pos
}

const slowWay = "slow_way"

var choosingVariables = map[string]string{
	"ansible_connection": "connection", "ansible_become_method": "become", "ansible_shell_type": "shell", "ansible_muster_slow_way": slowWay,
}

func (c *checker) choose(kind string, v any, pos diag.Pos) {
	if name, isText := v.(string); isText && review.Fixed(v) && !userfile.Encrypted(pos.File) && c.first(choice{kind, name, pos}) {
		c.choices = append(c.choices, choice{kind, name, pos})
	}
}

// chooseByKeywords notes the plugins that a task's keywords name. The review reports those that cannot be had.
func (c *checker) chooseByKeywords(t *playbook.Task) {
	for keyword, kind := range map[playbook.Keyword]string{playbook.Connection: "connection", playbook.BecomeMethod: "become"} {
		if setting := t.Keywords[keyword]; setting != nil && review.Fixed(setting.Value) {
			if _, err := c.Resolver().Check(kind, setting.Text()); err == nil {
				c.choose(kind, setting.Value, setting.Pos)
			}
		}
	}
}

// checkChoices reports the plugins that cannot be had, and where hosts are sent the slow way. It comes last, since
// any role may bring a plugin.
func (c *checker) checkChoices() {
	for kind, key := range map[string]config.Key[string]{"connection": config.Transport, "become": config.BecomeMethod, slowWay: config.SlowWay} {
		c.choose(kind, key.In(c.Config), key.Of(c.Config).Pos)
	}
	for _, ch := range c.choices {
		slow, err := c.foresee(ch)
		subject := fmt.Sprintf("Hosts with the %s plugin '%s'", ch.kind, ch.name)
		if ch.kind == slowWay {
			subject = "Hosts under slow_way: always"
		}
		switch {
		case err != nil:
			c.finding(review.Finding{Error: diag.Locate(err, diag.Variables, ch.pos), Kind: review.Plugin, Weight: review.Failing})
		case slow && ch.kind != slowWay && config.SlowWay.In(c.Config) == "never":
			c.Add(review.Plugin, Error, diag.Errorf(diag.Variables, ch.pos, "%s can only go the slow way, and slow_way is never.", subject))
		case slow:
			c.Add(Notice, Note, diag.Errorf("", ch.pos, "%s go the slow way, by Ansible's own modules.", subject).
				WithHint("A plan cannot follow them, nothing is kept for an undo, and --lock and --confirm-within refuse them."))
		}
	}
}

// foresee reports whether a choice sends hosts the slow way, and counts its plugin.
func (c *checker) foresee(ch choice) (slow bool, err error) {
	switch {
	case ch.kind != slowWay:
	case ch.name == "always":
		if err := c.Slow.Ansible.Ready(); err != nil {
			return false, fmt.Errorf("The slow way is closed: %w", err)
		}
		return true, nil
	case ch.name != "auto" && ch.name != "never":
		return false, errors.New("slow_way must be auto, always or never, not " + value.Repr(ch.name))
	default:
		return false, nil
	}
	native, err := c.Resolver().Check(ch.kind, ch.name)
	if err != nil || native {
		return false, err
	}
	c.use(Name{ch.kind, ch.name}, ch.pos, false)
	return !c.Foreign.MayCarry(ch.kind, ch.name), nil
}

// checkNative reports an argument for which the task goes to Ansible's own module.
func (c *checker) checkNative(t *engine.Reviewed) {
	if t.Action.Schema == nil {
		return
	}
	fixed := t.Args.Clone()
	fixed.DeleteFunc(func(e value.Entry) bool { return !review.Fixed(e.Value) })
	unknown := t.Action.Schema().NotNative(fixed)
	if unknown == "" {
		return
	}
	subject := fmt.Sprintf("With %s, %s needs Ansible's own module", unknown, t.Action.Name)
	if config.SlowWay.In(c.Config) == "never" {
		c.Add(review.Plugin, Error, diag.Errorf(diag.Playbook, t.Pos, "%s, and slow_way is never.", subject))
	} else if err := c.Slow.Ansible.Ready(); err != nil {
		c.Add(review.Plugin, Error, diag.Errorf(diag.Playbook, t.Pos, "%s: %w", subject, err))
	} else {
		c.Add(Notice, Note, diag.Errorf("", t.Pos, "%s.", subject))
	}
}

// checkKey reports a variable that holds a private key, where no agent would take that.
func (c *checker) checkKey(name string, pos diag.Pos) {
	if (name == "ansible_private_key" || name == "ansible_ssh_private_key") && config.SSHAgent.In(c.Config) == "none" {
		c.Add(review.Plugin, Warning, diag.Locate(connection.NoAgent(), diag.Variables, pos))
	}
}
