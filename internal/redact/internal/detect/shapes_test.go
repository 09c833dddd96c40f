package detect

import (
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportedShapesArePinned(t *testing.T) {
	assert.Len(t, betterleaksShapes, 184, "read what a new release adds, and the false hits that it makes")
}

// sample writes a random text that an expression matches.
func sample(out *strings.Builder, re *syntax.Regexp, rng *rand.Rand) {
	switch re.Op {
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpAnyCharNotNL:
		out.WriteByte('p')
	case syntax.OpCharClass:
		var members []byte
		for c := range byte(127) {
			for pair := range slices.Chunk(re.Rune, 2) {
				if rune(c) >= pair[0] && rune(c) <= pair[1] && c >= ' ' && c != '\\' {
					members = append(members, c)
				}
			}
		}
		out.WriteByte(members[rng.IntN(len(members))])
	case syntax.OpAlternate:
		sample(out, re.Sub[rng.IntN(len(re.Sub))], rng)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			sample(out, sub, rng)
		}
	case syntax.OpRepeat, syntax.OpPlus:
		for range max(re.Min, re.Max, map[bool]int{true: 12}[re.Op == syntax.OpPlus]) {
			sample(out, re.Sub[0], rng)
		}
	}
}

func TestEveryImportedShapeFindsItsToken(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, sh := range betterleaksShapes {
		re, err := syntax.Parse(sh.pattern, syntax.Perl)
		require.NoError(t, err)
		var token strings.Builder
		sample(&token, re, rng)
		text := "f(" + token.String() + ", 1)"
		found := Find(text, Options{TokensOnly: true})
		if assert.Len(t, found, 1, "%s in %s", sh.kind, text) {
			assert.Equal(t, token.String(), text[found[0].Start:found[0].End], sh.kind)
		}
	}
}

func TestEveryShapeMakesAValidMarker(t *testing.T) {
	for _, sh := range slices.Concat(ownShapes, betterleaksShapes) {
		_, err := syntax.Parse(sh.pattern, syntax.Perl)
		assert.NoError(t, err)
		marker := SecretOpening + sh.kind + ":0123abcd]"
		assert.Equal(t, len(marker), MarkerLen(marker+"]"), marker)
	}
}

func TestAKeywordIsFoundAcrossChunks(t *testing.T) {
	for n := 950; n < 2100; n++ {
		require.Len(t, Find(strings.Repeat(" ", n)+"PASSWORD=k3j9x8q2", Options{}), 1, n)
	}
}

func TestAPanicWithholdsTheText(t *testing.T) {
	const text = "a PASSWORD=k3j9x8q2"
	found := Find(text, Options{Except: func(string) bool { panic("a fault") }})
	assert.Equal(t, []Span{{End: len(text), Kind: kindUnscanned, Value: text}}, found)
}
