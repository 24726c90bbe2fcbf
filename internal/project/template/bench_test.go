package template_test

import (
	"fmt"
	"testing"

	"github.com/muster/muster/internal/lang/jinja/jinjatest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
)

func BenchmarkValue(b *testing.B) {
	vars, hostvars, names := jinjatest.Vars(), &value.Dict{}, make([]string, 10000)
	for i := range names {
		names[i] = fmt.Sprint("host", i)
		hostvars.Set(names[i], value.Scope{View: value.DictOf("name", names[i], "url", tmpl("http://{{ name }}"))})
	}
	vars.Update(value.DictOf("groups", value.DictOf("all", names), "hostvars", hostvars))
	engine := template.New(template.Options{})
	for _, c := range [][2]string{
		{"name", "{{ s }}"},
		{"text", "/srv/{{ s | lower }}/{{ d.b.c }}.conf"},
		{"lazy", "{{ lazy.good + alias[1] }}"},
		{"condition", "{{ nope is defined or l | length > 2 and 'W' in s }}"},
		{"pipeline", "{{ users | selectattr('age', '>', 26) | map(attribute='name') | sort | join(',') }}"},
		{"regex", `{{ s | regex_replace('(\w+) (\w+)', '\2 \1') }}`},
		{"index of 10000", "{{ groups.all[5000] }}"},
		{"extract from 10000", "{{ groups.all | map('extract', hostvars, 'url') | list }}"},
		{"loop over 10000", "{% for h in groups.all %}{{ loop.index }} {{ hostvars[h].name }}\n{% endfor %}"},
	} {
		t := tmpl(c[1])
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := engine.With(vars).Value(t); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
