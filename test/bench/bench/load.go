package main

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

const (
	clientCount = 10_000
	loadPort    = 20053 // dnsperf's
)

// spreadClients gives each of dnsperf's queries one of clientCount source addresses at random,
// as dnsperf itself has only one. It checks that they arrive so.
func spreadClients(t lab.T) {
	var sources strings.Builder
	for i := range clientCount {
		fmt.Fprintf(&sources, "%d : %s, ", i, fixture.Addr("10.112.0.1", i))
	}
	rules := fmt.Sprintf(`table ip bench { chain out { type filter hook output priority raw;
		udp sport %d udp dport 53 ip saddr set numgen random mod %d map { %s }; }; }`, loadPort, clientCount, sources.String())
	lab.Run(t, exec.Command("nft", "-f", lab.Write(t, "rules", rules+"\n")))
	t.Cleanup(func() { lab.Run(t, exec.Command("nft", "delete", "table", "ip", "bench")) })

	sink := &server{Client: lab.Client{Server: lab.NewAddr()}}
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(sink.Server, 53)))
	lab.Must(t, err)
	seen := make(chan int)
	go func() {
		all, packet := map[netip.Addr]bool{}, make([]byte, 512)
		for {
			n, from, err := conn.ReadFromUDPAddrPort(packet)
			if err != nil {
				seen <- len(all)
				return
			}
			all[from.Addr()] = true
			packet[2] |= 0x80 // the query, as its own reply
			_, _ = conn.WriteToUDPAddrPort(packet[:n], from)
		}
	}()
	lab.Run(t, dnsperf(sink, queryFile(t, "A a.b"), "-n", strconv.Itoa(10*clientCount)))
	lab.Must(t, conn.Close())
	if n := <-seen; n < clientCount*99/100 {
		t.Fatalf("queries came from only %d addresses", n)
	}
}

func queryFile(t lab.T, questions ...string) string {
	var lines strings.Builder
	for _, question := range questions {
		kind, _, _ := strings.Cut(question, " ")
		name, _ := fixture.Question(question)
		lines.WriteString(name + " " + kind + "\n")
	}
	return lab.Write(t, "queries", lines.String())
}

// dnsperf advertises 4096 bytes, and keeps 16 queries outstanding.
func dnsperf(s *server, queries string, more ...string) *exec.Cmd {
	return onCPU(1, append([]string{"dnsperf", "-s", s.Server.String(), "-x", strconv.Itoa(loadPort), "-d", queries, "-e", "-q", "16", "-t", "2", "-b", "2048"}, more...)...)
}

// turn is the outcome of one spell of load.
type turn struct {
	perCPUSecond float64
	p99          time.Duration
	sent, lost   int
}

// startLoad returns a function that waits for the load to end.
func startLoad(t lab.T, s *server, queries string, d time.Duration, more ...string) func() turn {
	log, err := os.Create(filepath.Join(filepath.Dir(queries), "log"))
	lab.Must(t, err)
	cmd := dnsperf(s, queries, append(more, "-v", "-l", fmt.Sprint(d.Seconds()))...)
	cmd.Stdout = log
	before := s.cpu(t)
	lab.Must(t, cmd.Start())
	return func() (out turn) {
		lab.Must(t, cmd.Wait())
		used := s.cpu(t) - before
		lab.Must(t, log.Close())
		var latencies []time.Duration
		for line := range strings.Lines(lab.Read(t, log.Name())) {
			switch words := strings.Fields(line); {
			case len(words) < 2 || words[0] != ">":
				continue
			case words[1] == "T":
				out.lost++
			case words[1] == "NOERROR":
				latency, err := time.ParseDuration(words[len(words)-1] + "s")
				lab.Must(t, err)
				latencies = append(latencies, latency)
			default:
				t.Fatalf("dnsperf got: %s", line)
			}
			out.sent++
		}
		if len(latencies) == 0 {
			t.Fatalf("no query was answered")
		}
		out.perCPUSecond, out.p99 = float64(len(latencies))/used.Seconds(), quantile(latencies, 0.99)
		return out
	}
}

// race gives the servers turns one after another, so that a slow spell of the machine falls on all of them.
func race(t lab.T, servers []*server, queries []string) [][]turn {
	turns := make([][]turn, len(servers))
	for i, s := range servers {
		startLoad(t, s, queries[i], time.Second)() // fills caches
	}
	for range *rounds {
		for i, s := range servers {
			turns[i] = append(turns[i], startLoad(t, s, queries[i], *length)())
		}
	}
	return turns
}

// against returns the median, over the rounds, of a's answers per CPU-second divided by b's.
func against(a, b []turn) float64 {
	ratios := make([]float64, len(a))
	for i := range a {
		ratios[i] = a[i].perCPUSecond / b[i].perCPUSecond
	}
	return quantile(ratios, 0.5)
}

// typical returns the median rate and p99 of turns, and their whole loss.
func typical(turns []turn) (out turn) {
	var rates []float64
	var p99s []time.Duration
	for _, each := range turns {
		rates, p99s = append(rates, each.perCPUSecond), append(p99s, each.p99)
		out.sent, out.lost = out.sent+each.sent, out.lost+each.lost
	}
	out.perCPUSecond, out.p99 = quantile(rates, 0.5), quantile(p99s, 0.5)
	return out
}
