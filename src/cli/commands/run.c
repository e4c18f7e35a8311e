#include "cli/cluster.h"
#include "cli/prepare.h"
#include "cli/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static const double PACED_SECONDS = 10;

static _Atomic(struct syrisc_run *) running;

static void interrupt(int number)
{
    (void)number;
    struct syrisc_run *run = atomic_load(&running);
    if (run)
        syrisc_run_cancel(run);
}

/* The first signal ends the run cleanly, and a second ends the process. Set before the drivers load, the
 * handlers would be replaced by LLVM's. */
static void catch_signals(struct syrisc_run *run)
{
    struct sigaction action = {.sa_handler = run ? interrupt : SIG_DFL,
                               .sa_flags = SA_RESETHAND | SA_RESTART};
    atomic_store(&running, run);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static bool summarize(const struct syrisc_run *run, enum syrisc_format format, bool quiet,
                      struct syrisc_error *err)
{
    if (format == SYRISC_AS_JSON)
        return syrisc_print(syrisc_run_summarize(run, format, err), err);
    char *summary = quiet ? NULL : syrisc_run_summarize(run, format, err);
    if (summary)
        fputs(summary, stderr);
    syrisc_free(summary);
    return quiet || summary;
}

/* What the user is told while waiting. */
struct watch {
    const struct syrisc_run *run;
    struct syrisc_progress_bar bar;
    bool has_terminal, has_forecast;
    double started, paced_from, paced_fraction;
};

static void forecast(struct watch *self, double seconds)
{
    struct syrisc_error ignored;
    char *text = syrisc_run_forecast(self->run, seconds, &ignored);
    if ((self->has_forecast = text && *text)) {
        syrisc_progress_erase(&self->bar);
        fprintf(stderr, "syrisc: %s\n", text);
    }
    syrisc_free(text);
}

/* Only the run finds out how far it must refine, so its pace may tell of a long wait that the plan did not.
 */
static bool follow(void *watch, double fraction)
{
    struct watch *self = watch;
    double elapsed = syrisc_progress_now() - self->started, paced = elapsed - self->paced_from;
    if (!self->has_forecast && paced >= PACED_SECONDS) {
        /* The first stretch may have gone into compiling. */
        if (self->paced_from > 0 && fraction > self->paced_fraction)
            forecast(self, elapsed + paced * (1 - fraction) / (fraction - self->paced_fraction));
        self->paced_from = elapsed;
        self->paced_fraction = fraction;
    }
    return !self->has_terminal || syrisc_progress_draw(&self->bar, fraction);
}

static bool run_as_rank(struct syrisc_arguments *arguments, const struct syrisc_cluster *cluster,
                        struct syrisc_error *err)
{
    bool speaks = cluster->rank == 0, quiet = syrisc_arguments_take(arguments, "quiet") || !speaks;
    enum syrisc_format format = syrisc_arguments_format(arguments);
    struct syrisc_prepared prepared = {0};
    bool ok = syrisc_prepare(&prepared, arguments, cluster->local_rank, cluster->local_size, err) &&
              syrisc_run_join(prepared.run, cluster->rank, cluster->size, cluster->minimum, NULL, err);
    if (ok) {
        if (speaks)
            syrisc_prepared_warn(&prepared);
        while (syrisc_run_warning(prepared.run, prepared.warnings_shown))
            prepared.warnings_shown++;
        struct watch watch = {prepared.run, .has_terminal = isatty(STDERR_FILENO),
                              .started = syrisc_progress_now()};
        if (!quiet) {
            forecast(&watch, 0);
            syrisc_run_on_progress(prepared.run, follow, &watch);
        }
        catch_signals(prepared.run);
        ok = syrisc_run_execute(prepared.run, err);
        catch_signals(NULL);
        syrisc_progress_erase(&watch.bar);
        syrisc_prepared_warn(&prepared);
    }
    ok = ok && (!speaks || summarize(prepared.run, format, quiet, err));
    syrisc_prepared_clear(&prepared);
    return ok;
}

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    struct syrisc_cluster cluster;
    if (!syrisc_cluster_start(&cluster, err))
        return false;
    bool ok = run_as_rank(arguments, &cluster, err);
    syrisc_cluster_stop(&cluster, ok ? SYRISC_OK : err->status);
    return ok;
}

const struct syrisc_command syrisc_run_command = {
    .name = "run",
    .operands = "SCENE",
    .help = "Compute the scene's image or scan, and write its files.",
    .least_operands = 1,
    .most_operands = 1,
    .flags =
        (const struct syrisc_flag[]){
            SYRISC_RUN_FLAGS,
            {"resume", 0, NULL, "Refuse to discard the unfinished work of another scene."},
            {"verify", 0, NULL, "Compute a few hard windows again by brute force, and print the difference."},
            {"profile", 0, "FILE", "Write a timeline for Perfetto, and print time by stage."},
            {"quiet", 'q', NULL, "Print only warnings and errors."},
            {"json", 0, NULL, "Print the summary as JSON on standard output."},
            {0}},
    .run = run,
};
