package keyword

import (
	"fmt"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
)

// ConditionError is why a condition could not be evaluated.
type ConditionError struct {
	Keyword string
	Cause   error
}

func (e *ConditionError) Error() string {
	article := "A"
	if e.Keyword == playbook.Until.String() {
		article = "An"
	}
	return fmt.Sprintf("%s '%s' expression failed: %v", article, e.Keyword, e.Cause)
}

func (e *ConditionError) Unwrap() error { return e.Cause }

// Holds evaluates conditions in order, and returns the first that is false. An error wraps a [ConditionError].
func Holds(templar *template.Templar, keyword string, setting *playbook.Setting) (ok bool, falseCondition any, err error) {
	for _, condition := range setting.All() {
		ok, err := templar.Cond(condition.Value, condition.Origin, condition.Pos)
		if err != nil {
			return false, nil, diag.Locate(&ConditionError{keyword, err}, diag.Evaluation, condition.Pos)
		}
		if text, isText := value.Text(condition.Value); !ok && isText {
			return false, text, nil
		} else if !ok {
			return false, condition.Value, nil
		}
	}
	return true, nil, nil
}
