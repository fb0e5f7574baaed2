package store

import (
	"fmt"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

// Reasons for unknown facts that only the store can give.
const (
	stillOpen       events.Reason = "not_ended_yet"
	unwatched       events.Reason = "observation_ended_first"
	evidenceExpired events.Reason = "evidence_expired"
	noOperation     events.Reason = "no_operation_ran"
	overlapping     events.Reason = "operations_overlap"
	notCommitted    events.Reason = "not_committed"
)

// Why notes the reason that the field called name is null.
func Why(unknown *api.Unknown, name string, why events.Reason) {
	if *unknown == nil {
		*unknown = api.Unknown{}
	}
	(*unknown)[name] = string(why)
}

// show returns a fact in its wire form, or nil with the reason noted.
func show[T, Wire any](unknown *api.Unknown, name string, f events.Fact[T], wire func(T) Wire) *Wire {
	v, ok := f.Get()
	if !ok {
		Why(unknown, name, f.Why())
		return nil
	}
	return new(wire(v))
}

func value[T any](unknown *api.Unknown, name string, f events.Fact[T]) *T {
	return show(unknown, name, f, func(v T) T { return v })
}

func text[T fmt.Stringer](unknown *api.Unknown, name string, f events.Fact[T]) *string {
	return show(unknown, name, f, T.String)
}

func word[T ~string](unknown *api.Unknown, name string, f events.Fact[T]) *string {
	return show(unknown, name, f, func(v T) string { return string(v) })
}

func millis(unknown *api.Unknown, name string, f events.Fact[events.Millis]) *float64 {
	return show(unknown, name, f, events.Millis.Float)
}

func moment(unknown *api.Unknown, name string, f events.Fact[events.Instant]) *time.Time {
	return show(unknown, name, f, events.Instant.Wall)
}

// unlessZero is v, where the zero value stands for none.
func unlessZero[T comparable](v T, why events.Reason) events.Fact[T] {
	var zero T
	if v == zero {
		return events.Unknown[T](why)
	}
	return events.Known(v)
}

// each maps a list, and never returns nil.
func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, v := range list {
		out[i] = f(v)
	}
	return out
}
