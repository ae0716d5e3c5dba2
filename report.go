package headless

import (
	"time"

	"github.com/miekg/dns"
	"golang.org/x/time/rate"

	"github.com/headless-dns/headless/internal/cluster"
	"github.com/headless-dns/headless/internal/metrics"
)

// cutLines bounds the log when many Services are large. The index limits each Service's share.
var cutLines = rate.NewLimiter(rate.Every(6*time.Second), 20)

// reporter logs what the index notices.
type reporter struct{}

func (reporter) BadAnnotation(svc cluster.Key, err error) {
	metrics.BadAnnotations.Inc()
	log.Warningf("Service %s: ignoring %v", svc, err)
}

func (reporter) NameTooLong(svc cluster.Key, name string) {
	log.Warningf("Service %s: %s is over 255 bytes, so it has no SRV or PTR record; shorten the hostname or the Service's name", svc, name)
}

func (reporter) Cut(name string, qtype uint16, sent, total int) {
	if !cutLines.Allow() {
		return
	}
	advice := "clients need TCP to see more; the annotation headless.dns/max-answers spares them that"
	if qtype == dns.TypeSRV {
		advice = "each client gets its own subset"
	}
	log.Warningf("%s replies for %s are cut to %d of %d records: %s", dns.Type(qtype), name, sent, total, advice)
}
