package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/worldfile"
)

// Memory is flat if the last quarter of the soak takes no more than this times the second.
const mostGrowth = 1.1

//go:embed soak.lua
var soakScript []byte

var residentMemory = regexp.MustCompile(`(?m)^process_resident_memory_bytes (\S+)`)

// soak reads the whole world at random while it is edited and reloaded.
func soak(ctx context.Context, service *server, data string, length time.Duration) error {
	script := filepath.Join(data, "soak.lua")
	if err := os.WriteFile(script, soakScript, 0o666); err != nil {
		return err
	}
	objects, err := os.ReadFile(filepath.Join(data, "objects.csv"))
	if err != nil {
		return err
	}

	var (
		rate    float64
		reloads int
		memory  []float64
	)
	group, ctx := errgroup.WithContext(ctx)
	end := time.Now().Add(length)
	repeat := func(pause time.Duration, step func() error) {
		group.Go(func() (err error) {
			for ; err == nil && time.Now().Before(end); time.Sleep(pause) {
				err = step()
			}
			return err
		})
	}
	group.Go(func() (err error) {
		rate, err = wrk(ctx, length, "-s", script, service.url("/"), "--", strconv.Itoa(world.Maps), strconv.Itoa(world.Objects))
		return err
	})
	repeat(250*time.Millisecond, func() error {
		reloads++
		return editAndReload(ctx, service, data, objects, reloads)
	})
	repeat(length/200, func() error {
		metrics, err := fetch(ctx, http.MethodGet, service.url("/metrics"))
		if err != nil {
			return err
		}
		resident, err := findNumber(residentMemory, metrics)
		memory = append(memory, resident/(1<<20))
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if len(memory) < 4 {
		return errors.New("the soak is too short to judge its memory")
	}

	fmt.Printf("\n%v of mixed reads at %s requests/s, with %d reloads and no failure\n", length, whole(rate), reloads)
	var quarters [4]float64
	for i := range quarters {
		quarters[i] = median(memory[i*len(memory)/4 : (i+1)*len(memory)/4])
	}
	return judge(quarters[3] <= mostGrowth*quarters[1], "RSS by quarter, with a budget of %s: %.0f MiB", budget, quarters)
}

// editAndReload changes one map and renames the first object, and checks that the service saw both.
func editAndReload(ctx context.Context, service *server, data string, objects []byte, edit int) error {
	id := 1 + edit%world.Maps
	m := world.Map(id)
	m.Name = fmt.Sprint("Edit ", edit)
	renamed := bytes.Replace(objects, []byte(world.Object(0).Name), []byte(m.Name), 1)
	if err := errors.Join(worldfile.WriteMap(data, id, m, nil), os.WriteFile(filepath.Join(data, "objects.csv"), renamed, 0o666)); err != nil {
		return err
	}

	body, err := fetch(ctx, http.MethodPost, service.url("/v1/reload"))
	if err != nil {
		return err
	}
	var changes tempcache.Changes
	if err := json.Unmarshal(body, &changes); err != nil {
		return err
	}
	if len(changes.Maps.Changed) != 1 || len(changes.Tables["objects"].Changed) != 1 {
		return fmt.Errorf("one map and one object were edited, but the reload said: %v", changes)
	}
	return nil
}
