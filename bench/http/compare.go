package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

const batchSize = 100

type contender struct {
	name    string
	records float64 // in a response
	measure func() (requestsPerSecond float64, err error)
	rates   []float64 // records a second, by round
}

// compare gives every contender the same records, as the same JSON.
func compare(ctx context.Context, w workshop, service *server, rounds int, each time.Duration) error {
	var ids, keys []string
	values := map[string][]byte{}
	for i := range batchSize {
		id := strconv.Itoa(world.Object(i).ID)
		record, err := fetch(ctx, http.MethodGet, service.url("/v1/objects/"+id))
		if err != nil {
			return err
		}
		ids, keys, values["object:"+id] = append(ids, id), append(keys, "object:"+id), record
	}
	bare, err := w.startBare(values[keys[0]])
	if err != nil {
		return err
	}
	defer bare.Kill()
	redis, err := w.startRedis(values)
	if err != nil {
		return err
	}
	defer redis.Kill()

	overHTTP := func(name string, records float64, url string) *contender {
		return &contender{name: name, records: records, measure: func() (float64, error) { return wrk(ctx, each, url) }}
	}
	fromRedis := func(name, command string, keys ...string) *contender {
		return &contender{name: name, records: float64(len(keys)), measure: func() (float64, error) {
			return redisBenchmark(ctx, each, redis, append([]string{command}, keys...)...)
		}}
	}
	var (
		ceiling = overHTTP("bare net/http", 1, bare.url("/v1/objects/"+ids[0]))
		single  = overHTTP("tempcache, one object", 1, service.url("/v1/objects/"+ids[0]))
		get     = fromRedis("Redis GET", "GET", keys[0])
		batch   = overHTTP("tempcache, batch of 100", batchSize, service.url("/v1/objects?ids="+strings.Join(ids, ",")))
		mget    = fromRedis("Redis MGET of 100", "MGET", keys...)
		all     = []*contender{ceiling, single, get, batch, mget}
	)
	for range rounds {
		for _, c := range all {
			rate, err := c.measure()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			c.rates = append(c.rates, rate*c.records)
		}
	}

	fmt.Printf("Records of about %d bytes, %s connections, %d rounds of %v\n\n", len(values[keys[0]]), connections, rounds, each)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\trecords/s\tlowest\thighest")
	for _, c := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", c.name, whole(median(c.rates)), whole(slices.Min(c.rates)), whole(slices.Max(c.rates)))
	}
	fmt.Fprintln(table)
	return errors.Join(table.Flush(), single.against(ceiling, 0.8), single.against(get, 0), batch.against(get, 2), batch.against(mget, 0))
}

// against takes the ratio within each round, since a machine's speed drifts. A target of 0 is none.
func (c *contender) against(other *contender, target float64) error {
	ratios := make([]float64, len(c.rates))
	for i := range ratios {
		ratios[i] = c.rates[i] / other.rates[i]
	}
	var goal string
	if target > 0 {
		goal = fmt.Sprintf(" (target: %gx)", target)
	}
	return judge(median(ratios) >= target, "%s: %.2fx %s%s", c.name, median(ratios), other.name, goal)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func whole(v float64) string { return humanize.Comma(int64(v)) }
