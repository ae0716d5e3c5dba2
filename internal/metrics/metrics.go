// Package metrics holds the plugin's Prometheus metrics. No label takes a value from a query or an object.
package metrics

import (
	"github.com/miekg/dns"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const prefix = "coredns_headless_"

// Result is the kind of a reply.
type Result int

// The kinds of reply.
const (
	Answer Result = iota
	NoData
	NXDomain
	ServFail
	Refused
)

var (
	resultNames = [...]string{"answer", "nodata", "nxdomain", "servfail", "refused"}
	typeNames   = [...]string{"A", "AAAA", "SRV", "PTR", "other"}

	answers     = counters("answers_total", "Replies by query type and result.", "type", "result")
	windows     = counters("windows_total", "Replies that held part of a record set.", "type")
	truncations = counters("truncations_total", "Replies sent with the TC bit.", "type")

	// byType has the counters looked up in advance: WithLabelValues hashes and locks.
	byType = func() (all [len(typeNames)]typeCounters) {
		for i, name := range typeNames {
			all[i].windows, all[i].truncations = windows.WithLabelValues(name), truncations.WithLabelValues(name)
			for j, result := range resultNames {
				all[i].answers[j] = answers.WithLabelValues(name, result)
			}
		}
		return all
	}()

	changeToAnswer = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    prefix + "change_to_answer_seconds",
		Help:    "Time until a change is answered: since its watch event, or since the pod or Service change that triggered it.",
		Buckets: prometheus.ExponentialBuckets(0.0001, 4, 11),
	}, []string{"since"})
)

// Metrics that other packages move.
var (
	SinceEvent   = changeToAnswer.WithLabelValues("event")
	SinceTrigger = changeToAnswer.WithLabelValues("trigger")

	StaleAnswers   = counters("stale_answers_total", "Replies given from a snapshot.").WithLabelValues()
	BadAnnotations = counters("bad_annotations_total", "Annotations that were ignored.").WithLabelValues()
	SnapshotErrors = counters("snapshot_errors_total", "Snapshots that could not be saved, or were set aside.").WithLabelValues()
	HoldsRefused   = counters("holds_refused_total", "Queries denied at once because too many were held.").WithLabelValues()

	Held          = gauge("held_queries", "Queries that are waiting for their name.")
	SnapshotSaved = gauge("snapshot_saved_timestamp_seconds", "When a snapshot was last saved.")
)

// Descriptions of the metrics that each source reports when scraped.
var (
	Objects = prometheus.NewDesc(prefix+"objects", "Objects held.", []string{"source", "kind"}, nil)
	Up      = prometheus.NewDesc(prefix+"source_up", "1 while every watch is open, or every manifest can be read.", []string{"source"}, nil)
	Silence = prometheus.NewDesc(prefix+"source_silence_seconds", "Time since the source was last up.", []string{"source"}, nil)
)

type typeCounters struct {
	answers              [len(resultNames)]prometheus.Counter
	windows, truncations prometheus.Counter
}

// Reply counts a reply.
func Reply(qtype uint16, result Result, partial, truncated bool) {
	c := &byType[len(byType)-1]
	switch qtype {
	case dns.TypeA:
		c = &byType[0]
	case dns.TypeAAAA:
		c = &byType[1]
	case dns.TypeSRV:
		c = &byType[2]
	case dns.TypePTR:
		c = &byType[3]
	}
	c.answers[result].Inc()
	if partial {
		c.windows.Inc()
	}
	if truncated {
		c.truncations.Inc()
	}
}

func counters(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
}

func gauge(name, help string) prometheus.Gauge {
	return promauto.NewGauge(prometheus.GaugeOpts{Name: prefix + name, Help: help})
}
