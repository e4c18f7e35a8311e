#include "cli/cluster.h"
#include "cli/prepare.h"
#include "cli/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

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

static bool run_as_rank(struct syrisc_arguments *arguments, const struct syrisc_cluster *cluster,
                        struct syrisc_error *err)
{
    bool speaks = cluster->rank == 0, quiet = syrisc_arguments_take(arguments, "quiet") || !speaks;
    enum syrisc_format format = syrisc_arguments_format(arguments);
    struct syrisc_prepared prepared = {0};
    struct syrisc_progress_bar bar = {0};
    bool ok = syrisc_prepare(&prepared, arguments, cluster->local_rank, cluster->local_size, err) &&
              syrisc_run_join(prepared.run, cluster->rank, cluster->size, cluster->minimum, NULL, err);
    if (ok) {
        if (speaks)
            syrisc_prepared_warn(&prepared);
        while (syrisc_run_warning(prepared.run, prepared.warnings_shown))
            prepared.warnings_shown++;
        char *forecast = speaks && !quiet ? syrisc_run_forecast(prepared.run, err) : NULL;
        if (forecast && *forecast)
            fprintf(stderr, "syrisc: %s\n", forecast);
        syrisc_free(forecast);
        if (!quiet && isatty(STDERR_FILENO))
            syrisc_run_on_progress(prepared.run, syrisc_progress_draw, &bar);
        catch_signals(prepared.run);
        ok = syrisc_run_execute(prepared.run, err);
        catch_signals(NULL);
        syrisc_progress_erase(&bar);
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
