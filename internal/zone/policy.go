package zone

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/text"
)

// Rotate is a rotation policy.
type Rotate string

// The values of the rotate option.
const (
	RoundRobin Rotate = "round_robin"
	Strict     Rotate = "strict"
	Sticky     Rotate = "sticky"
	None       Rotate = "none"
)

const (
	maxTTL = 3600
	// maxWait is under the 5 s after which glibc, musl and Go give a query up.
	maxWait = 4 * time.Second
)

// Policy holds the settings that a Service can override with annotations.
type Policy struct {
	TTL             uint32
	Rotate          Rotate
	MaxAnswers      int // 0: all
	UnreadyPodNames bool
	Wait            time.Duration
	VisibleTo       []string // namespaces, or "*"
}

// ParseTTL reads a TTL in seconds.
func ParseTTL(s string) (uint32, error) {
	ttl, err := strconv.ParseUint(s, 10, 32)
	if err != nil || ttl > maxTTL {
		return 0, fmt.Errorf("want whole seconds from 0 to %d", maxTTL)
	}
	return uint32(ttl), nil
}

// ParseRotate reads a rotation policy.
func ParseRotate(s string) (Rotate, error) {
	if r := Rotate(s); slices.Contains([]Rotate{RoundRobin, Strict, Sticky, None}, r) {
		return r, nil
	}
	return "", errors.New("want round_robin, strict, sticky or none")
}

// ParseMaxAnswers reads a number of records. "all" gives 0.
func ParseMaxAnswers(s string) (int, error) {
	if s == "all" {
		return 0, nil
	}
	n, err := strconv.ParseUint(s, 10, 16)
	if err != nil || n == 0 {
		return 0, errors.New("want a number from 1 to 65535, or all")
	}
	return int(n), nil
}

// ParseWait reads how long a query may be held.
func ParseWait(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 || d > maxWait {
		return 0, fmt.Errorf("want a duration from 0 to %s, such as 500ms", maxWait)
	}
	return d, nil
}

// CheckNamespaces says which of names cannot be a namespace.
func CheckNamespaces(names []string) error {
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is not a namespace's name: want lower-case letters, digits and dashes", text.Clip(name, 64))
		}
	}
	return nil
}

func parseVisibleTo(s string) ([]string, error) {
	names := strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
	if err := CheckNamespaces(slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n == "*" })); err != nil {
		return nil, err
	}
	return names, nil
}

func parseBool(s string) (bool, error) {
	b, err := strconv.ParseBool(s)
	if err != nil {
		return false, errors.New("want true or false")
	}
	return b, nil
}

// With returns p overridden by annotations, and an error for each one that it ignored.
func (p Policy) With(annotations map[string]string) (Policy, []error) {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		value := strings.TrimSpace(annotations[name])
		var err error
		switch strings.TrimPrefix(name, cluster.AnnotationPrefix) {
		case "ttl":
			err = Assign(&p.TTL, ParseTTL, value)
		case "rotate":
			err = Assign(&p.Rotate, ParseRotate, value)
		case "max-answers":
			err = Assign(&p.MaxAnswers, ParseMaxAnswers, value)
		case "unready-pod-names":
			err = Assign(&p.UnreadyPodNames, parseBool, value)
		case "wait":
			err = Assign(&p.Wait, ParseWait, value)
		case "visible-to":
			err = Assign(&p.VisibleTo, parseVisibleTo, value)
		default:
			err = errors.New("unknown; want ttl, rotate, max-answers, unready-pod-names, wait or visible-to")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("annotation %s: %q: %w", text.Line(name), text.Clip(value, 64), err))
		}
	}
	return p, problems
}

// Assign sets field to the parsed value, and leaves it alone on an error.
func Assign[T any](field *T, parse func(string) (T, error), value string) error {
	parsed, err := parse(value)
	if err == nil {
		*field = parsed
	}
	return err
}
