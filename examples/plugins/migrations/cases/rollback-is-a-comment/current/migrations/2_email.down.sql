-- later
/* much
   later */;
