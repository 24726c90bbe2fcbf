package apt

import (
	"testing"

	"github.com/muster/muster/internal/lang/value"
)

func TestOnlyAListOfChoicesMayBeInAnyOrder(t *testing.T) {
	have := answers{all: value.DictOf("q", "a, b")}
	for given, differences := range map[any]int{value.Of([]string{"b", "a"}): 0, "a, b": 0, "b, a": 1} {
		found, err := debconf{Name: "p", Question: "q", Type: "multiselect", Value: given}.Compare(have)
		if err != nil || len(found) != differences {
			t.Errorf("%s gave %v, %v", value.Repr(given), found, err)
		}
	}
}
