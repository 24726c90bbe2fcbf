package apt

import (
	"testing"

	"github.com/muster/muster/internal/lang/value"
)

func TestAFirstAnswerIsShownUnlessItIsAPassword(t *testing.T) {
	for kind, want := range map[string]any{"string": "blue", "password": nil} {
		got, err := debconf{Name: "zz", Question: "zz/q", Type: kind, Value: "blue"}.Compare(answers{all: &value.Dict{}})
		if err != nil || len(got) != 1 || got[0].After != want {
			t.Errorf("%s: got %v, %v", kind, got, err)
		}
	}
}
