import type { VNode } from "preact";
import { Needs } from "../models/needs";
import { chat, speech } from "../models/slots";
import { isWorking } from "../offline/work";
import { announce } from "../ui/announcer";
import { explain } from "../ui/explain";
import { CopyButton, Empty, Heading, Progress } from "../ui/parts";
import { attempt, Details, Explanation } from "../ui/problem";
import { StartStop } from "../ui/start-stop";
import {
  benchmark,
  cancelBenchmark,
  DEVICES,
  FIGURES,
  type Figure,
  type Result,
  runBenchmark,
} from "./measure";
import { report, rounded } from "./report";

export function BenchmarkView(): VNode {
  const [step, measured] = [benchmark.step.value, benchmark.measured.value];
  const isBlocked = !step && isWorking.value;
  const run = (): Promise<void> => runBenchmark().then(() => announce("The benchmark is done."));
  return (
    <>
      <Heading title="Benchmark" lede="How fast this device runs your models." />
      <Needs slots={[speech, chat]} />
      <div class="row wrap">
        <StartStop
          start="Measure this device"
          canStart={!step && !isBlocked}
          canStop={step !== undefined}
          onStart={() => attempt(run)}
          onStop={cancelBenchmark}
        />
        <div class="grow step">
          <p class="faint" role="status">
            {isBlocked ? "Other work would spoil the figures. Let it end first." : step}
          </p>
          {step && <Progress label={step} />}
        </div>
        {measured && !step && <CopyButton label="Copy the report" text={() => report(measured)} />}
      </div>
      {measured ? (
        <>
          <section class="sheet rows" aria-label="Results">
            {(Object.keys(FIGURES) as Figure[]).map((figure) => (
              <Chart key={figure} figure={figure} results={measured.results} />
            ))}
          </section>
          {measured.results
            .flatMap(({ obstacles }) => obstacles)
            .map((obstacle) => (
              <div key={obstacle.title} class="notice">
                <Explanation {...explain(obstacle)} />
              </div>
            ))}
          <Details label="The report" text={report(measured)} />
        </>
      ) : (
        <div class="sheet">
          <Empty icon="gauge" title="Processor against graphics card">
            <p>
              It takes about a minute. Keep this tab in front, and close what else is busy. Nothing
              is sent anywhere: you get a report to copy and share.
            </p>
          </Empty>
        </div>
      )}
    </>
  );
}

function Chart({ figure, results }: { figure: Figure; results: Result[] }): VNode {
  const { title, unit } = FIGURES[figure];
  const most = Math.max(...results.map(({ figures }) => figures[figure] ?? 0)) || 1;
  return (
    <div class="chart">
      <h2>
        {title} <span class="faint">{unit}</span>
      </h2>
      <dl>
        {results.map(({ device, figures: { [figure]: value } }) => (
          <div key={device}>
            <dt>{DEVICES[device]}</dt>
            <dd class="figures">
              {value && <span class={`bar ${device}`} style={{ "--share": value / most }} />}
              {value ? rounded(value) : <span class="faint">Not measured</span>}
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
