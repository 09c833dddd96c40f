package envelope

import (
	"math"
	"time"
)

// ValidTime reports whether an event can have the time t: OTLP counts nanoseconds from 1970.
func ValidTime(t time.Time) bool {
	return t.After(time.Unix(0, 0)) && t.Before(time.Unix(0, math.MaxInt64))
}
