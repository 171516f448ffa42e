/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run's energy, its bill, and the line that tells of them. */
#include "shared/core/config/settings.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/run/cost.h"
#include "tests/unit/jobs.h"

#define MJ_PER_WH INT64_C(3600000)

#define assert_about(number, wanted)                                \
    assert_true((number).known && (number).value > (wanted)-1e-6 && \
                (number).value < (wanted) + 1e-6)

static struct policy policy_of(const char *price, const char *co2)
{
    struct settings settings;
    char *words[] = {"store=/s", TEXT("price=%s", price), TEXT("co2=%s", co2)};
    settings_parse(&settings, COUNT_OF(words), words, NULL);
    return settings.policy;
}

static struct snapshot billed(struct snapshot job, const char *more_tres)
{
    set_key(&job, "AllocTRES", TEXT("cpu=8,mem=16G,node=1,%s", more_tres));
    return job;
}

/* The node used 400 Wh, and a quarter of that is the job's. */
static struct snapshot metered(struct snapshot job, int64_t node_cpus)
{
    job.usage.energy = (struct energy_usage){known_int(400 * MJ_PER_WH), known_int(100 * MJ_PER_WH),
                                             known_int(3600), known_int(node_cpus)};
    return job;
}

static struct snapshot with_gpu_energy(maybe_int first_mj, maybe_int second_mj)
{
    struct snapshot job = with_gpus(1000, 0);
    struct gpu_usage *gpus = (struct gpu_usage *)job.usage.gpus;
    gpus[0].energy_mj = first_mj;
    gpus[1].energy_mj = second_mj;
    return job;
}

static void expect_energy(struct snapshot job, int64_t watt_hours, const char *basis)
{
    struct energy energy = energy_of(run_of(job));
    assert_known(energy.total_mj, watt_hours * MJ_PER_WH);
    assert_string_equal(energy_basis_name(energy.basis), basis);
}

static const char *line_of(struct snapshot job, const char *price, const char *co2)
{
    struct policy policy = policy_of(price, co2);
    struct prose line = {""};
    const char *label = cost_line_describe(&line, run_of(job), &policy);
    return *line.text ? TEXT("%s: %s", label, line.text) : "";
}

TEST(energy_is_measured_on_a_whole_node_a_share_on_a_shared_one_and_else_unknown)
{
    expect_energy(metered(healthy(), 8), 400, "measured");
    struct snapshot job = metered(healthy(), 8);
    set_key(&job, "OverSubscribe", "YES");
    expect_energy(job, 100, "share");
    job = metered(healthy(), 32);
    expect_energy(job, 100, "share");
    set_key(&job, "OverSubscribe", "NO");
    expect_energy(job, 400, "measured");
    set_key(&job, "RunTime", "00:30:00");
    expect_energy(job, 100, "share");

    struct energy none = energy_of(run_of(healthy()));
    assert_unknown(none.total_mj);
    assert_null(energy_basis_name(none.basis));
}

TEST(energy_that_lacks_a_gpu_a_node_or_some_time_is_a_lower_bound)
{
    maybe_int one_gpu = known_int(250 * MJ_PER_WH);
    expect_energy(metered(with_gpu_energy(one_gpu, one_gpu), 8), 900, "measured");
    expect_energy(metered(with_gpu_energy(one_gpu, UNKNOWN_INT), 8), 650, "partial");
    expect_energy(with_gpu_energy(one_gpu, one_gpu), 500, "partial");

    struct snapshot job = metered(healthy(), 8);
    job.usage.energy.watched_s = known_int(3000);
    expect_energy(job, 400, "partial");
    job = metered(healthy(), 8);
    set_key(&job, "AllocTRES", "cpu=16,mem=32G,node=2");
    set_key(&job, "NodeList", "n[1-2]");
    expect_energy(job, 400, "partial");
}

TEST(a_bill_for_cpus_alone_wastes_the_idle_cpus)
{
    struct policy policy = policy_of("0.5", "250");
    struct cost cost = cost_of(run_of(metered(billed(healthy(), "billing=8"), 8)), &policy);
    assert_about(cost.billing_hours, 8);
    assert_about(cost.money, 4);
    assert_about(cost.wasted_money, 0.5);
    assert_about(cost.kwh, 0.4);
    assert_about(cost.co2_kg, 0.1);
}

/* The job weighs 8 + 16 / 4 + 2 * 16 = 44, and leaves 1 + 4 / 4 + 16 = 18 of that unused. */
TEST(a_weighted_bill_is_split_over_cpus_memory_and_gpus)
{
    struct policy policy = policy_of("1", "");
    struct cost cost = cost_of(run_of(billed(with_gpus(1000, 0), "billing=88")), &policy);
    assert_about(cost.money, 88);
    assert_about(cost.wasted_money, 36);
    assert_unknown(cost.co2_kg);
}

TEST(what_is_not_known_costs_nothing_known)
{
    struct policy policy = policy_of("1", "1");
    assert_unknown(cost_of(run_of(healthy()), &policy).money);
    const char *record = replaced(plain_record, "AllocTRES=", "AllocTRES=billing=2K,");
    struct cost unmeasured = cost_of(only_run(record), &policy);
    assert_about(unmeasured.money, 2048);
    assert_unknown(unmeasured.wasted_money);
    assert_unknown(cost_of(only_run(replaced(record, "COMPLETED", "PENDING")), &policy).money);
}

TEST(a_sites_own_capture_has_its_billing_units)
{
    const struct run *run = only_run(read_text("tests/data/site/job-408306.txt"));
    assert_known(run->billing, 7);
    struct policy policy = policy_of("", "");
    assert_about(cost_of(run, &policy).billing_hours, 7 * (double)run->elapsed_s.value / 3600);
    assert_unknown(cost_of(run, &policy).money);
}

TEST(a_total_is_only_as_sure_as_its_parts)
{
    struct policy policy = policy_of("2", "");
    struct snapshot job = billed(healthy(), "billing=8");
    struct cost whole = cost_of(run_of(metered(job, 8)), &policy);
    struct cost share = cost_of(run_of(metered(job, 32)), &policy);
    struct cost none = cost_of(run_of(job), &policy), total = {0};
    cost_add(&total, &whole);
    assert_int_equal(total.energy_basis, ENERGY_MEASURED);
    cost_add(&total, &share);
    assert_int_equal(total.energy_basis, ENERGY_SHARE);
    cost_add(&total, &none);
    assert_int_equal(total.energy_basis, ENERGY_PARTIAL);
    assert_about(total.money, 48);
    assert_about(total.kwh, 0.5);
    assert_unknown(total.co2_kg);
    cost_add(&none, &whole);
    assert_int_equal(none.energy_basis, ENERGY_PARTIAL);
}

TEST(the_line_says_what_the_site_has_given_rates_for)
{
    struct snapshot job = billed(healthy(), "billing=8");
    assert_string_equal(line_of(job, "", ""), "");
    assert_string_equal(line_of(billed(healthy(), "billing=12"), "", ""), "Cost: 12 billing-hours");
    assert_string_equal(line_of(metered(job, 8), "", ""), "Energy: 400 Wh");
    assert_string_equal(line_of(job, "$0.0001", ""), "Cost: <$0.01");
    assert_string_equal(line_of(metered(job, 32), "0.5EUR", "250"),
                        "Cost: 4.00 EUR, about 0.50 EUR unused; 100 Wh (a share), 25 g CO2");
    maybe_int one_gpu = known_int(1000 * MJ_PER_WH);
    assert_string_equal(line_of(with_gpu_energy(one_gpu, one_gpu), "", "750"),
                        "Energy: at least 2 kWh (GPUs), 1.5 kg CO2");
}

TEST(a_rate_that_makes_no_sense_is_refused)
{
    static const char *const wrong[] = {"",    "EUR",   "-1",      "1.",          "0,05",
                                        "1e3", "1 EUR", "1000001", "1toolongone", "1\xe2\x82\xac"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct policy policy = policy_of(wrong[i], wrong[i]);
        assert_unknown(policy.price.amount);
        assert_unknown(policy.co2_g_per_kwh);
    }
    assert_about(policy_of("R0.025", "").price.amount, 0.025);
    assert_about(policy_of("", "0").co2_g_per_kwh, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(energy_is_measured_on_a_whole_node_a_share_on_a_shared_one_and_else_unknown),
        CASE(energy_that_lacks_a_gpu_a_node_or_some_time_is_a_lower_bound),
        CASE(a_bill_for_cpus_alone_wastes_the_idle_cpus),
        CASE(a_weighted_bill_is_split_over_cpus_memory_and_gpus),
        CASE(what_is_not_known_costs_nothing_known),
        CASE(a_sites_own_capture_has_its_billing_units),
        CASE(a_total_is_only_as_sure_as_its_parts),
        CASE(the_line_says_what_the_site_has_given_rates_for),
        CASE(a_rate_that_makes_no_sense_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
