package admissionextension

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

func TestBothEncodingsHaveTheShapeOfWhatTheyHold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		td, want := ptrace.NewTraces(), shape{values: 2}
		var fill func(v pcommon.Value, room int)
		fill = func(v pcommon.Value, room int) {
			if v.SetStr("\n\x00 ],[{\\\" \\"); room > 0 && random.IntN(2) == 0 {
				list := v.SetEmptySlice()
				fill(list.AppendEmpty(), room-1)
				fill(list.AppendEmpty().SetEmptyMap().PutEmpty("[,"), room-1)
				want.values += 3
			}
		}
		spans := td.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
		for range 1 + random.IntN(20) {
			fill(spans.AppendEmpty().Events().AppendEmpty().Attributes().PutEmpty("a"), 5)
			want.values, want.records = want.values+3, want.records+1
		}

		text, err := new(ptrace.JSONMarshaler).MarshalTraces(td)
		require.NoError(t, err)
		got, err := shapeOfJSON(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		encoded, err := new(ptrace.ProtoMarshaler).MarshalTraces(td)
		require.NoError(t, err)
		for _, path := range []string{"/v1/traces", "/opentelemetry.proto.collector.trace.v1.TraceService/Export", "/ingest"} {
			got, err = shapeOfProtobuf(path, encoded)
			require.NoError(t, err)
			assert.Equal(t, want, got, path)
		}
	}
}

func TestDepthIsLimited(t *testing.T) {
	_, err := shapeOfJSON([]byte(strings.Repeat("[", maxDepth)))
	require.NoError(t, err)
	_, err = shapeOfJSON([]byte("]]" + strings.Repeat("[", maxDepth+1)))
	require.ErrorIs(t, err, errTooDeep)
}

// Whatever pdata decodes must have been counted.
func FuzzShape(f *testing.F) {
	f.Add([]byte("\x0a\x06\x12\x04\x12\x00\x12\x00"))
	f.Add([]byte("\x0a\x07\xc2\x3e\x04\x12\x00\x12\x00"))
	f.Add([]byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{},{"body":{"stringValue":"]\""}},{}]}]}]}`))
	f.Fuzz(func(t *testing.T, request []byte) {
		if s, err := shapeOfProtobuf("/v1/logs", request); err == nil {
			if ld, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(request); err == nil {
				assert.GreaterOrEqual(t, s.records, int64(ld.LogRecordCount()))
			}
		}
		if s, err := shapeOfJSON(request); err == nil {
			if ld, err := new(plog.JSONUnmarshaler).UnmarshalLogs(request); err == nil {
				assert.GreaterOrEqual(t, s.records, int64(ld.LogRecordCount()))
			}
		}
	})
}
