import json
import os
import subprocess
import sys
import time
from pathlib import Path

from .stand_in import REPLY, REQUEST, Case


def label(client, *references):
    for reference in references:
        client.outcome(external_ref=str(reference), question="fraud", label=True)


class Delivery(Case):
    def references(self):
        return [outcome["external_ref"] for outcome in self.gateway.received("outcomes")]

    def test_a_full_batch_or_the_interval_sends_unasked(self):
        label(self.client(batch_size=2, flush_interval=60), 1, 2)
        label(self.client(flush_interval=0.01), 3)
        self.until(lambda: sorted(self.references()) == ["1", "2", "3"])

    def test_a_retry_sends_the_same_bytes_after_the_wait_asked_for(self):
        client, started = self.client(), time.monotonic()
        self.gateway.script = [(429, {}, [("Retry-After", "2")])]
        label(client, 1)
        self.assertTrue(client.flush(10))
        self.assertGreaterEqual(time.monotonic() - started, 2)
        self.assertEqual((self.gateway.bodies, client.dropped), ([self.gateway.bodies[0]] * 2, 0))

    def test_what_is_refused_is_dropped_with_one_warning(self):
        client = self.client()
        moved = (307, {}, [("Location", self.gateway.url)])
        for reply, dropped in (((403, {}), 2), (moved, 4), ((207, {"errors": [{"message": "no"}]}), 5)):
            self.gateway.script = [reply]
            with self.assertLogs("trimset") as logs:
                label(client, 1, 2)
                self.assertFalse(client.flush())
            self.assertEqual((len(logs.output), client.dropped, client.flush()), (1, dropped, True))
        self.assertEqual(len(self.gateway.bodies), 3)

    def test_an_unknown_question_is_one_warning(self):
        client = self.client(batch_size=1)
        self.gateway.script = [(200, {"unknown_questions": ["fruad"]})] * 2
        with self.assertLogs("trimset") as logs:
            label(client, 1, 2)
            self.assertTrue(client.flush())
        self.assertEqual(["'fruad'" in line for line in logs.output], [True])

    def test_a_full_buffer_drops_the_oldest_and_says_so(self):
        self.gateway.status = 503
        client = self.client(buffer_size=3)
        label(client, *range(7))
        client.log_exchange(REQUEST, REPLY)
        self.until(lambda: self.gateway.bodies and client.dropped == 5)
        self.assertFalse(client.flush(0.05))
        self.gateway.status = 200
        self.assertTrue(client.flush(10))
        *_, outcomes, records = map(json.loads, self.gateway.bodies)
        self.assertEqual([outcome["external_ref"] for outcome in outcomes["outcomes"]], ["5", "6"])
        self.assertEqual(records["client"]["dropped_since_last"], 5)

    def test_batches_stay_under_the_limits(self):
        client = self.client(batch_size=5000, flush_interval=60)
        label(client, *range(1500))
        for n in range(30):
            questions = {"team": REQUEST["questions"]["team"] | {"instructions": f"{n}" + "é" * 50_000}}
            client.log_exchange({"questions": questions}, REPLY)
        self.assertEqual((len(self.delivered(client, "records")), len(self.references())), (30, 1500))
        self.assertLessEqual(max(map(len, self.gateway.bodies)), 1 << 20)
        self.assertEqual(max(len(json.loads(body).get("outcomes", [])) for body in self.gateway.bodies), 1000)

    def test_closing_counts_what_is_left(self):
        self.gateway.status = 503
        client = self.client()
        label(client, 1)
        client.close(0.05)
        label(client, 2)
        self.assertEqual((client.dropped, client.gate("fraud", p=0, model_served="plain").action), (2, "ACCEPT"))

    def test_forked_children_send_their_own_items_at_exit(self):
        program = """if True:
            import multiprocessing, os, sys, trimset
            client = trimset.Client(sys.argv[1], "tsi_test", flush_interval=60)
            def work(name):
                assert client.wait_for_policies() and client.gate("fraud", p=0, model_served="plain").action == "ACCEPT"
                client.outcome(external_ref=name, question="fraud", label=True)
            work("parent")
            if os.fork() == 0:
                sys.exit(work("forked"))
            os.wait()
            child = multiprocessing.get_context("fork").Process(target=work, args=["pooled"])
            child.start()
            child.join()
        """
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "src")}
        subprocess.run([sys.executable, "-c", program, self.gateway.url], env=env, check=True, timeout=30)
        self.assertEqual(self.references(), ["forked", "pooled", "parent"])
        self.assertEqual(len({outcome["outcome_id"] for outcome in self.gateway.received("outcomes")}), 3)
