// The page carries its figures ready-made.
"use strict";

for (const [id, figure] of Object.entries(pageData.figures)) drawFigure(id, figure, id);
