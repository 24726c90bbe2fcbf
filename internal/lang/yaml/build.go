package yaml

import (
	"slices"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// An alias shares its value, so it costs nothing here, but whoever walks the document pays for every use.
const (
	maxAliased    = 5_000_000 // values that the aliases of one file may stand for
	bytesPerValue = 32        // a string weighs one more value for each this many bytes
)

// builder turns nodes into values.
type builder struct {
	Options
	source  []byte
	anchors map[*goyaml.Node]*anchor
	bangs   map[[2]int]bool // see inferTag
	// weight counts the values built so far with aliases expanded, and aliased is the aliases' share of it.
	weight, aliased int
	depth, deepest  int
}

type anchor struct {
	value          any
	written        []string
	weight, height int
}

func (b *builder) pos(n *goyaml.Node) diag.Pos {
	return diag.Pos{File: b.File, Line: n.Line, Col: n.Column}
}

func (b *builder) build(n *goyaml.Node, trusted bool) (any, error) {
	if n.Kind == goyaml.AliasNode {
		return b.alias(n)
	}
	if n.Anchor == "" {
		return b.node(n, trusted)
	}
	weight, deepest, start := b.weight, b.deepest, len(b.written)
	b.deepest = b.depth
	v, err := b.node(n, trusted)
	if b.anchors == nil {
		b.anchors = map[*goyaml.Node]*anchor{}
	}
	b.anchors[n] = &anchor{v, b.written[start:], b.weight - weight, b.deepest - b.depth}
	b.deepest = max(b.deepest, deepest)
	return v, err
}

func (b *builder) alias(n *goyaml.Node) (any, error) {
	target := b.anchors[n.Alias]
	if target == nil {
		return nil, failf(b.pos(n), "The alias '%s' is inside the value that it stands for.", n.Value)
	}
	b.weight += target.weight
	if b.aliased += target.weight; b.aliased > maxAliased {
		return nil, failf(b.pos(n), "The aliases expand to more than %d values.", maxAliased)
	}
	b.written = append(b.written, target.written...)
	return target.value, b.reach(n, b.depth+target.height)
}

func (b *builder) reach(n *goyaml.Node, depth int) error {
	if b.deepest = max(b.deepest, depth); depth > value.MaxDepth {
		return failf(b.pos(n), "Values are nested more than %d levels deep.", value.MaxDepth)
	}
	return nil
}

// tagOf returns the tag that the author wrote, or "".
func tagOf(n *goyaml.Node) string {
	if n.Style&goyaml.TaggedStyle == 0 {
		return ""
	}
	return n.ShortTag()
}

func (b *builder) node(n *goyaml.Node, trusted bool) (any, error) {
	b.weight += 1 + len(n.Value)/bytesPerValue
	tag := tagOf(n)
	if tag == "!unsafe" {
		tag, trusted = "", false
	}
	if n.Kind == goyaml.ScalarNode {
		return b.scalar(n, tag, trusted)
	}
	b.depth++
	defer func() { b.depth-- }()
	if err := b.reach(n, b.depth); err != nil {
		return nil, err
	}
	switch isMapping := n.Kind == goyaml.MappingNode; {
	case isMapping && (tag == "" || tag == "!!map" || tag == "!!python/dict"):
		return b.mapping(n, trusted)
	case isMapping && tag == "!!set":
		d, err := b.mapping(n, trusted)
		return d.Keys(), err
	case !isMapping && (tag == "" || tag == "!!seq"):
		return b.sequence(n, trusted)
	case !isMapping && (tag == "!!omap" || tag == "!!pairs"):
		return b.pairs(n, trusted)
	case tag == "!vault" || tag == "!vault-encrypted":
		return nil, failf(b.pos(n), "The '%s' tag requires a string value.", tag)
	}
	return nil, b.unknownTag(n)
}

func (b *builder) unknownTag(n *goyaml.Node) error {
	return failf(b.pos(n), "Could not determine a constructor for the tag '%s'.", n.LongTag()).
		WithHint("A value that starts with '!' must be quoted, unless it is meant as the tag !unsafe or !vault.")
}

func (b *builder) sequence(n *goyaml.Node, trusted bool) (*value.List, error) {
	l := &value.List{Items: make([]any, len(n.Content)), Where: make([]diag.Pos, len(n.Content))}
	for i, child := range n.Content {
		item, err := b.build(child, trusted)
		if err != nil {
			return nil, err
		}
		l.Items[i], l.Where[i] = item, b.pos(child)
	}
	return l, nil
}

func (b *builder) pairs(n *goyaml.Node, trusted bool) (any, error) {
	b.Warn.Deprecatef(b.pos(n), "Use of the YAML `%s` tag is deprecated.", n.ShortTag())
	l, err := b.sequence(n, trusted)
	if err != nil {
		return nil, err
	}
	for i, item := range l.Items {
		pair, _ := item.(*value.Dict)
		if pair.Len() != 1 {
			return nil, failf(l.Pos(i), "Each item under %s must be a mapping with one key.", n.ShortTag())
		}
		l.Items[i] = value.Tuple{pair.Entries()[0].Key, pair.Entries()[0].Value}
	}
	return l, nil
}

func isMergeKey(n *goyaml.Node) bool {
	return n.Kind == goyaml.ScalarNode && (n.Value == "<<" && n.Style == 0 || tagOf(n) == "!!merge")
}

func (b *builder) mapping(n *goyaml.Node, trusted bool) (*value.Dict, error) {
	own := &value.Dict{Pos: b.pos(n)}
	var merged *value.Dict
	spans := make([]value.Span, len(n.Content)/2)
	var origins []value.Origin
	if b.Trusted {
		origins = make([]value.Origin, len(spans))
	}
	for i := range spans {
		keyNode, valueNode := n.Content[2*i], n.Content[2*i+1]
		if isMergeKey(keyNode) {
			if merged == nil {
				merged = &value.Dict{Pos: own.Pos}
			}
			if err := b.merge(merged, valueNode, trusted); err != nil {
				return nil, err
			}
			continue
		}
		start := len(b.written)
		key, err := b.key(keyNode, trusted)
		if err != nil {
			return nil, err
		}
		v, err := b.build(valueNode, trusted)
		if err != nil {
			return nil, err
		}
		spans[i] = value.Span{Key: b.pos(keyNode), Value: b.pos(valueNode)}
		size, entry := own.Len(), value.Entry{Key: key, Value: v, Where: &spans[i]}
		if b.Trusted {
			entry.Origin = b.origin(&origins[i], start)
		}
		if own.Put(entry); own.Len() == size {
			if err := b.duplicate(key, spans[i].Key); err != nil {
				return nil, err
			}
		}
	}
	if merged == nil {
		return own, nil
	}
	merged.Update(own)
	return merged, nil
}

func (b *builder) key(n *goyaml.Node, trusted bool) (any, error) {
	key, err := b.build(n, trusted)
	switch key := key.(type) {
	case *value.Template:
		return key.Text, err
	case *value.List, *value.Dict, *value.Vaulted:
		if err == nil {
			return nil, advise(b.source, failf(b.pos(n), "While constructing a mapping found unhashable key."))
		}
	}
	return key, err
}

func (b *builder) duplicate(key any, pos diag.Pos) error {
	switch {
	case b.Duplicates == RefuseDuplicates:
		return failf(pos, "Found duplicate mapping key %s.", value.Repr(key))
	case b.Duplicates != IgnoreDuplicates && b.Warn != nil:
		b.Warn(diag.Warning{
			Msg: "Found duplicate mapping key " + value.Repr(key) + ".", Pos: pos, Hint: "Using last defined value only.",
		})
	}
	return nil
}

// merge adds the value of a << key. Of several mappings in a list, the first wins.
func (b *builder) merge(into *value.Dict, n *goyaml.Node, trusted bool) error {
	v, err := b.build(n, trusted)
	if err != nil {
		return err
	}
	sources := []any{v}
	if l, ok := v.(*value.List); ok {
		sources = l.Items
	}
	for _, source := range slices.Backward(sources) {
		d, ok := source.(*value.Dict)
		if !ok {
			return failf(b.pos(n), "Expected a mapping or list of mappings for merging, but found %s.", value.TypeName(source))
		}
		into.Update(d)
	}
	return nil
}
