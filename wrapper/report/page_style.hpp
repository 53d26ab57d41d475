// The report page's style sheet. k0 to k6 colour the parts of a rank's time, and h0 to h7 a scale from low to high.
#pragma once

namespace hpcrun {

inline constexpr const char* page_style = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2330; --soft: #566174; --line: #dde1e8;
  --accent: #1f5fbf; --warn: #b3570a; --alarm: #bf2626; --good: #1c7a4a;
  --k0: #b9c2cf; --k1: #2a72d4; --k2: #e08018; --k3: #8d5fd3; --k4: #17a08b; --k5: #cf5591; --k6: #7b8a1e;
  --h0: #e6eefa; --h1: #c9dbf5; --h2: #a6c4ee; --h3: #7fa9e3; --h4: #5a8fd8; --h5: #2f68bb; --h6: #1c4e9c; --h7: #11346c;
  --on-low: #111824; --on-high: #fff;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #11151c; --card: #1a202a; --ink: #e4e8ef; --soft: #9da8b9; --line: #2f3846;
    --accent: #82b3ff; --warn: #f0a955; --alarm: #ff8585; --good: #66cf97;
    --k0: #505c6f; --k1: #5b9bf5; --k2: #f0a04b; --k3: #ad88ea; --k4: #3cc5af; --k5: #e880b2; --k6: #adbd4a;
    --h0: #222e42; --h1: #253e62; --h2: #284c80; --h3: #2c5b9e; --h4: #3369b6; --h5: #6aa2ec; --h6: #96c1f7; --h7: #c8e0ff;
    --on-low: #f2f5fa; --on-high: #0c1320;
  }
}
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere;
       font: 15px/1.45 system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif; }
main { max-width: 1120px; margin: 0 auto; padding: 24px 20px 40px; }
h1 { font-size: 26px; margin: 0 0 2px; }
h2 { font-size: 19px; margin: 28px 0 10px; break-after: avoid; }
h3 { font-size: 15px; margin: 0 0 10px; }
p { margin: 8px 0 0; color: var(--soft); font-size: 13px; }
header p { margin: 0; font-size: 14px; }
section, .tile { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 14px 16px;
                 min-width: 0; break-inside: avoid; }
.cards { display: grid; gap: 12px; margin-top: 12px; }
.pairs { grid-template-columns: repeat(auto-fit, minmax(min(100%, 430px), 1fr)); }
.tiles { grid-template-columns: repeat(auto-fit, minmax(min(100%, 150px), 1fr)); margin-top: 16px; }
.tile { display: grid; align-content: space-between; }
.tile span { color: var(--soft); font-size: 13px; }
.tile b { font-size: 23px; font-weight: 600; }
.statement, .finding, .alarm, .healthy { border-left: 4px solid var(--accent); }
.finding { border-left-color: var(--warn); } .alarm { border-left-color: var(--alarm); }
.healthy { border-left-color: var(--good); }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 3px 16px; margin: 0; }
dt { color: var(--soft); } dd { margin: 0; }
.scroll { overflow-x: auto; } :is(dl, svg, p, .scroll) + :is(dl, .scroll) { margin-top: 12px; }
table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 0 4px 12px; text-align: left; border-top: 1px solid var(--line); overflow-wrap: break-word; }
th { color: var(--soft); font-weight: 500; font-size: 13px; border-top: 0; }
:is(th, td):first-child { padding-left: 0; } .r { text-align: right; } td.r { white-space: nowrap; }
.r + :not(.r) { padding-left: 24px; } svg ~ dl { font-size: 13px; }
svg { display: block; width: 100%; max-width: 640px; height: auto; }
svg text { fill: var(--soft); font-size: 12px; } svg line { stroke: var(--line); }
svg .start { text-anchor: start; } svg .middle { text-anchor: middle; } svg .end { text-anchor: end; }
svg .low { fill: var(--on-low); } svg .high { fill: var(--on-high); }
rect { fill: var(--c); } .none { --c: transparent; stroke: var(--line); }
.k0 { --c: var(--k0); } .k1 { --c: var(--k1); } .k2 { --c: var(--k2); } .k3 { --c: var(--k3); }
.k4 { --c: var(--k4); } .k5 { --c: var(--k5); } .k6 { --c: var(--k6); }
.h0 { --c: var(--h0); } .h1 { --c: var(--h1); } .h2 { --c: var(--h2); } .h3 { --c: var(--h3); }
.h4 { --c: var(--h4); } .h5 { --c: var(--h5); } .h6 { --c: var(--h6); } .h7 { --c: var(--h7); }
footer p { margin-top: 20px; }
@media (max-width: 520px) { dl { grid-template-columns: 1fr; } }
@page { margin: 14mm; }
@media print {
  body { background: none; font-size: 12px; } main { padding: 0; } table, h3 { font-size: 12px; } p, th { font-size: 10.5px; }
  .tiles { grid-template-columns: none; grid-auto-flow: column; } svg ~ dl { font-size: 10.5px; }
  .pairs { grid-template-columns: 1fr 1fr; } .tile b { font-size: 17px; } .tile span { font-size: 11px; }
  .scroll { overflow: visible; } th, td { padding-left: 6px; } svg text { font-size: 14px; }
}
)css";

}  // namespace hpcrun
