// The dashboard's three charts, drawn from the difference between two readings of the metrics.
/* global Chart */

const POINTS = 60;
const COLOURS = ['#16a34a', '#2563eb', '#d97706', '#9333ea', '#dc2626', '#0891b2'];
const SOURCES = ['local', 'redis', 'stale', 'loaded', 'failed', 'nginx'];

function lineChart(id, labels) {
  const chart = new Chart(document.getElementById(id), {
    type: 'line',
    data: {
      labels: Array.from({ length: POINTS }, (_, at) => `${at + 1 - POINTS} s`),
      datasets: labels.map((label, at) => ({
        label, data: Array(POINTS).fill(null), borderColor: COLOURS[at], backgroundColor: COLOURS[at],
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      elements: { point: { radius: 0 }, line: { borderWidth: 2 } },
      interaction: { mode: 'index', intersect: false },
      plugins: { legend: { labels: { boxWidth: 10, boxHeight: 10 } } },
      scales: { x: { ticks: { maxTicksLimit: 4, maxRotation: 0 } }, y: { beginAtZero: true } },
    },
  });
  return (values) => {
    chart.data.datasets.forEach((set, at) => { set.data = [...set.data.slice(1), values[at]]; });
    chart.update();
  };
}

// The bound, in ms, of the first bucket that holds `share` of the new reads.
function quantile(metrics, growth, share) {
  const wanted = share * growth('read_seconds_count');
  const bucket = Object.keys(metrics)
    .find((name) => name.startsWith('read_seconds_bucket') && growth(name) >= wanted);
  return (wanted && 1000 * parseFloat(bucket.split('"')[1])) || null;
}

// Returns the function that takes each new reading.
export function startCharts() {
  Chart.defaults.color = getComputedStyle(document.body).getPropertyValue('--quiet');
  const reads = lineChart('reads', SOURCES);
  const queries = lineChart('queries', ['rows by id', 'all']);
  const latency = lineChart('latency', ['median', '99th percentile']);
  let last = null;
  return (metrics) => {
    const time = performance.now() / 1000;
    if (last) {
      const growth = (name) => Math.max(metrics[name] - last.metrics[name], 0);
      const rate = (name) => Math.round(growth(name) / (time - last.time));
      reads(SOURCES.map((source) => rate(`reads_total{source="${source}"}`)));
      queries([rate('loads_total'), rate('mysql_queries_total')]);
      latency([quantile(metrics, growth, 0.5), quantile(metrics, growth, 0.99)]);
    }
    last = { metrics, time };
  };
}
