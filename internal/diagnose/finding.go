package diagnose

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Severity says whether a Finding breaks a name.
type Severity string

// The severities.
const (
	Fault Severity = "fault"
	Note  Severity = "note" // surprises people, but may be meant
)

// Finding is a cause, and what to do about it.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	Object   string   `json:"object,omitempty"`
	Place    string   `json:"place,omitempty"` // FILE:LINE
	Problem  string   `json:"problem"`
	Fix      string   `json:"fix"`
}

// findings collects the Findings about a World.
type findings struct {
	*World
	list []Finding
}

// add records a fault in a field of obj, which may be nil, and returns it for the fix to be set.
func (f *findings) add(code string, obj metav1.Object, field, format string, args ...any) *Finding {
	found := Finding{Severity: Fault, Code: code, Problem: fmt.Sprintf(format, args...)}
	if obj != nil {
		found.Object = reflect.TypeOf(obj).Elem().Name() + " " + obj.GetNamespace() + "/" + obj.GetName()
	}
	if written, ok := f.written[obj]; ok {
		found.Place = written.Place(field)
	}
	f.list = append(f.list, found)
	return &f.list[len(f.list)-1]
}

func (f *Finding) fix(format string, args ...any) *Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

func (f *Finding) noteIf(doubtful bool) {
	if doubtful {
		f.Severity = Note
	}
}

// HasFault reports whether any finding is more than a note.
func HasFault(list []Finding) bool {
	return slices.ContainsFunc(list, func(f Finding) bool { return f.Severity == Fault })
}

// nearest returns the candidate that word most likely is a slip for, or "".
func nearest(word string, candidates []string) string {
	best, least := "", 2
	if len(word) > 5 {
		least = 3
	}
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		d := distance(strings.ToLower(word), strings.ToLower(candidate))
		if strings.HasPrefix(candidate, word+"-") || strings.HasPrefix(word, candidate+"-") {
			d = min(d, 1) // web for web-headless
		}
		if candidate != word && d < least {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the letters added, dropped, changed or swapped between a and b.
func distance(a, b string) int {
	var older, old, row []int
	for i := 0; i <= len(a); i++ {
		older, old, row = old, row, make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = old[j-1]
			default:
				row[j] = 1 + min(old[j], row[j-1], old[j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					row[j] = min(row[j], older[j-2]+1)
				}
			}
		}
	}
	return row[len(b)]
}

// some lists the first few words.
func some(words []string) string {
	const most = 5
	if len(words) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most], ", "), len(words)-most)
	}
	return strings.Join(words, ", ")
}
